from hypothesis import given
from hypothesis import strategies as st

from edgeocr.data.lines import Line
from edgeocr.data.split import split_off


def pages_of(sizes):
    return [
        Line(f"{page}/{number}", b"", None, str(page))
        for page, size in enumerate(sizes)
        for number in range(size)
    ]


@given(st.lists(st.integers(1, 300), min_size=1, max_size=20), st.integers(0, 9))
def test_every_line_lands_on_one_side_and_the_size_is_near_the_one_asked(sizes, seed):
    lines = pages_of(sizes)
    count = len(lines) // 3
    taken, rest = split_off(lines, count, seed)
    assert sorted(line.name for line in taken + rest) == sorted(line.name for line in lines)
    assert 0.6 * count <= len(taken) <= 1.5 * count


@given(st.lists(st.integers(5, 20), min_size=20, max_size=40), st.integers(0, 9))
def test_no_page_feeds_both_sides(sizes, seed):
    lines = pages_of(sizes)
    taken, rest = split_off(lines, len(lines) // 3, seed)
    assert {line.page for line in taken}.isdisjoint(line.page for line in rest)
