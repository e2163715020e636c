"""A machine's /proc, /sys and /usr, in a folder."""


def write_files(root, files):
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        # Replaced in one step, since a sampling thread may be reading it.
        fresh = root / ".fresh"
        fresh.write_text(f"{content}\n")
        fresh.chmod(0o755)
        fresh.replace(path)
    return root
