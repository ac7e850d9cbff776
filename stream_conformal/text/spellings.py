"""The ways that people write numbers and times, each as SQL that reads a trimmed text cell.

Every expression gives NULL for a cell that is not written its way.
"""

import re
from itertools import product

from .database import literal

BLANKS = ("", "-", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "\\n")
"""What stands for a missing number, time or label, in lower case."""

DECIMAL_MARKS = (".", ",")
DATE_ORDERS = ("day-first", "month-first")
IN_EITHER_ORDER = r"\d+(/\d+/\d\d|-\d+-\d{4})"
"""How the dates start that some people write day first and others month first."""

_SPACES = " \t\n\N{NO-BREAK SPACE}"
_THOUSANDS = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}"

# Two-digit years come first, because %Y would read 24 as the year 24.
_DOTTED_DATES = ["%d.%m.%y", "%d.%m.%Y"]
_NUMERIC_DATES = {
    None: _DOTTED_DATES,
    "day-first": ["%d/%m/%y", "%d/%m/%Y", *_DOTTED_DATES, "%d-%m-%Y"],
    "month-first": ["%m/%d/%y", "%m/%d/%Y", "%m-%d-%Y"],
}
_CLEAR_DATES = [
    *("%d %b %y", "%d %b %Y", "%d %B %Y", "%d-%b-%y", "%d-%b-%Y"),
    *("%b %d %Y", "%B %d %Y", "%a %d %b %Y"),
]
_YEAR_FIRST_DATES = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%Y-%m"]
_CLOCKS = [" %H:%M:%S", " %H:%M", "", " %H:%M:%S.%f", " %I:%M:%S %p", " %I:%M %p", " %H%M%S"]
_ZONES = ["", "%z", " %z"]
# No abbreviations but UTC's: CST, IST and BST each name several zones.
_ISO = r"\d{4}-\d\d?-\d\d?([T ]\d\d?:\d\d(:\d\d(\.\d+)?(Z|[+-]\d\d(:?\d\d)?| UTC)?)?)?"
_ISO_NAMED = r"\d{4}-\d\d?-\d\d?[T ]\d\d?:\d\d(:\d\d(\.\d+)?)? [A-Z]\w+/[\w/+-]+"
_ISO_HOUR = r"^(\d{4}-\d\d-\d\d[T ]\d\d)(Z|[+-]\d\d(:?\d\d)?)?$"


def doubt_about(text: str) -> str:
    """Return words to add to a refusal, if the text is a date that can be read in two ways."""
    is_unclear = re.fullmatch(r"\s*([A-Za-z]{3,9}[- ]\d\d?|\d\d?[- ][A-Za-z]{3,9})\s*", text)
    return " (its number may be a day or a year: write the year in full)" * bool(is_unclear)


def trimmed(cell: str) -> str:
    # Trimming is slow, and few cells need it.
    is_bare = f"ascii({cell}) BETWEEN 33 AND 126 AND ascii({cell}[-1]) BETWEEN 33 AND 126"
    return f"if({is_bare}, {cell}, trim({cell}, {literal(_SPACES)}))"


def is_blank(cell: str) -> str:
    return f"coalesce(lower({cell}) IN ({', '.join(map(literal, BLANKS))}), true)"


def number(cell: str, decimal_mark: str) -> str:
    """A number with this decimal mark, and perhaps with another between thousands.

    Accountants' (3.5) and 3.5- are negative.
    """
    other = "," if decimal_mark == "." else "."
    minus = "\N{MINUS SIGN}"
    grouped = rf"[1-9]\d{{0,2}}([{other}{_THOUSANDS}]\d{{3}})+"
    size = rf"({grouped}|\d*)([{decimal_mark}]\d*)?([eE][-+]?\d+)?"
    signed, owed = literal(f"[-+{minus}]?{size}"), literal(rf"\({size}\)|{size}-")
    plain = f"translate({cell}, {literal(decimal_mark + minus + other + _THOUSANDS)}, '.-')"
    return f"""coalesce(
        try_cast(if(contains({cell}, '{other}') OR contains({cell}, '_'), NULL, {cell}) AS DOUBLE),
        try_cast(CASE WHEN regexp_full_match({cell}, {signed}) THEN {plain}
            WHEN regexp_full_match({cell}, {owed})
                THEN '-' || trim({plain}, '()-') END AS DOUBLE))"""


def time(cell: str, date_order: str | None) -> str:
    """A date, perhaps with a time of day and a zone, as a timestamp in UTC."""
    bare = rf"replace(regexp_replace({cell}, '(\d)T(\d)', '\1 \2'), ',', '')"
    bare = f"regexp_replace({bare}, ' ?(Z|UTC|GMT)$', '')"

    def parsed(dates: list[str]) -> str:
        formats = [date + clock + zone for zone, date, clock in product(_ZONES, dates, _CLOCKS)]
        return f"try_strptime({bare}, [{', '.join(map(literal, formats))}])::TIMESTAMPTZ"

    by_numbers = parsed(_NUMERIC_DATES[date_order])
    return rf"""CASE
        WHEN regexp_full_match({cell}, '{_ISO}|{_ISO_NAMED}') THEN try_cast({cell} AS TIMESTAMPTZ)
        WHEN regexp_matches({cell}, '{_ISO_HOUR}')
            THEN try_cast(regexp_replace({cell}, '{_ISO_HOUR}', '\1:00:00\2') AS TIMESTAMPTZ)
        WHEN regexp_matches({cell}, '^(\d{{4}}[-/.]|\d{{8}}[T ])') THEN {parsed(_YEAR_FIRST_DATES)}
        WHEN regexp_matches({cell}, '^({IN_EITHER_ORDER}|\d+\.\d+\.\d\d)') THEN {by_numbers}
        WHEN regexp_full_match({cell}, '\pL+[ -]\d{{4}}')
            THEN try_strptime(replace({cell}, '-', ' '), ['%b %Y', '%B %Y'])::TIMESTAMPTZ
        WHEN regexp_matches({cell}, '\pL{{3}}.* ?\d') THEN {parsed(_CLEAR_DATES)} END"""
