import pytest


@pytest.fixture
def write(tmp_path):
    """Writes files under tmp_path and returns it. A bare name is an empty file."""

    def write(*names, files=None):
        for name, content in {**dict.fromkeys(names, b""), **(files or {})}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path

    return write
