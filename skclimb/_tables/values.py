"""What one value in a column of text or objects stands for."""

import re
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

ISO_DATE = re.compile(r"\d{4}[-/]\d\d\b|\d{8}T")
_CLOCK = re.compile(r"(?:(-?\d+) days?,? \+?)?(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))?")
#: As people write them, in forms that differ from country to country: "1,5", "$1,200", "3/4/21".
_LOCAL_NUMBER = re.compile(r"[-+$€£¥<>\s]*\d+([,.'\s]\d{3})*([,.]\d+)?\s?[%$€£¥]?")
_LOCAL_DATE = re.compile(
    r"(\d\d?([/.-])\d\d?\2(\d{4}|\d\d)|\d{4}[/.-]\d\d?[/.-]\d\d?"
    r"|(\d\d?\W)?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W(\d\d?\W+)?\d{2,4})"
    r"([ T].*)?",
    re.IGNORECASE,
)


def is_missing(value: Any) -> bool:
    if isinstance(value, str):
        return not value
    is_itself = value == value  # false for NaN and NaT, and no truth value for pandas' NA
    return value is None or not (is_itself is True or is_itself is np.True_)


def is_number(value: Any) -> bool:
    """Return whether it is one by its type."""
    return isinstance(value, Real | Decimal | np.bool_) and not isinstance(value, np.timedelta64)


def as_number(value: Any) -> float | None:
    """Return a number, or the seconds of a duration or a time of day; None for anything else."""
    if is_number(value):
        return float(value)
    if isinstance(value, timedelta | np.timedelta64):
        return float(np.timedelta64(value) / np.timedelta64(1, "s"))
    if not isinstance(value, str | time):
        return None
    text = str(value).strip()
    if clock := _CLOCK.fullmatch(text):
        days, hours, minutes, seconds = map(float, clock.groups("0"))
        return ((24 * days + hours) * 60 + minutes) * 60 + seconds
    try:
        return None if "_" in text else float(text)  # Python reads "3_12" as 312
    except ValueError:
        return None


def as_date(value: Any) -> float | None:
    """Return the seconds since 1970 of a date, typed or as ISO text; None for anything else."""
    text = str(value).strip().removesuffix(" UTC").replace("/", "-")
    if not ISO_DATE.match(text):
        return None
    try:
        moment = datetime.fromisoformat(f"{text}-01" if len(text) == len("2000-01") else text)
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def as_level(value: Any) -> str:
    """Return the text by which a category is known, be it 1, 1.0 or " 1"; empty if missing."""
    if type(value) is str:
        return value.strip()
    if is_missing(value):
        return ""
    is_whole = isinstance(value, float | np.floating) and float(value).is_integer()
    return str(int(value) if is_whole else value).strip()


def resembles_number(value: Any) -> bool:
    return as_number(value) is not None or bool(_LOCAL_NUMBER.fullmatch(str(value).strip()))


def resembles_date(value: Any) -> bool:
    return as_date(value) is not None or bool(_LOCAL_DATE.fullmatch(str(value).strip()))
