"""Time zones, calendar periods, and dates as people type them."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import NamedTuple

from idlecost.trace import InputError

_DAY = timedelta(days=1)
_MONTHS = "january february march april may june july august september october november december"
_EXAMPLE = "write it as 2026-06-30, 2026-06, 2026-06-30T14:00, 7d or yesterday"


class Span(NamedTuple):
    """From `start` up to, and not including, `end`."""

    start: datetime
    end: datetime


def find_zone(name: str | None) -> tzinfo | None:
    """None is the system's own zone."""
    if name is None or name.strip().lower() == "local":
        return None
    name = name.strip()
    if offset := re.fullmatch(r"(?:UTC|GMT)?([+-])(\d\d?)(?::?(\d\d))?", name, re.IGNORECASE):
        with suppress(ValueError):
            return datetime.strptime(f"{offset[1]}{offset[2]:0>2}{offset[3] or '00'}", "%z").tzinfo
    from zoneinfo import ZoneInfo, available_timezones

    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(name)
    for known in available_timezones():
        if known.lower() == name.lower().replace(" ", "_"):
            return ZoneInfo(known)
    raise InputError(f"--timezone {name}: unknown time zone; give a name such as Europe/Paris, UTC or +05:30")


def _instant(moment: datetime, zone: tzinfo | None) -> datetime:
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)


def _days(first: date, after_last: date, zone: tzinfo | None) -> Span:
    return Span(*(_instant(datetime.combine(day, time()), zone) for day in (first, after_last)))


def local_days(utc_days: Iterable[date], zone: tzinfo | None) -> Iterator[tuple[date, date, Span]]:
    """Each UTC day with every local day that overlaps it, and that local day's span."""
    for utc_day in utc_days:
        whole = _days(utc_day, utc_day + _DAY, UTC)
        for day in (utc_day - _DAY, utc_day, utc_day + _DAY):
            span = _days(day, day + _DAY, zone)
            if span.start < whole.end and span.end > whole.start:
                yield utc_day, day, span


def period_label(day: date, period: str) -> str:
    """A week is named by its Monday."""
    if period == "week":
        day -= timedelta(days=day.weekday())
    return day.isoformat()[: 7 if period == "month" else 10]


def parse_span(option: str, given: str | date, zone: tzinfo | None) -> Span:
    """All the time that a year, month, day or moment names."""
    text = str(given).strip()
    try:
        found = _calendar_days(text.lower(), datetime.now(zone).date())
        if found:
            return _days(*found, zone)
        return _moment(text, zone)
    except _AmbiguousError as error:
        raise InputError(f"{option} {text}: ambiguous, {error}; {_EXAMPLE}") from error
    except OverflowError as error:
        raise InputError(f"{option} {text}: out of range; leave the option out for no limit") from error
    except ValueError as error:
        raise InputError(f"{option} {text}: not a date; {_EXAMPLE}") from error


def _moment(text: str, zone: tzinfo | None) -> Span:
    """10:20 lasts a minute, as it does in our tables."""
    spelled = re.sub(r"[ T](\d:)", r"T0\1", re.sub(r" ?UTC$", "Z", text.upper().replace("/", "-")))
    start = _instant(datetime.fromisoformat(spelled), zone)
    has_seconds = re.search(r"[ T](\d\d:\d\d:|\d{6})", spelled)
    return Span(start, start + timedelta(seconds=1e-6 if start.microsecond else 1 if has_seconds else 60))


class _AmbiguousError(ValueError):
    pass


def _month(year: int, month: int) -> tuple[date, date]:
    return date(year, month, 1), date(year + month // 12, month % 12 + 1, 1)


def _calendar_days(text: str, today: date) -> tuple[date, date] | None:
    """The first day and the day after the last, or None where the text has a time of day."""
    if text in ("this month", "this-month", "last month", "last-month"):
        within = today if text.startswith("this") else today.replace(day=1) - _DAY
        return _month(within.year, within.month)
    if ago := re.fullmatch(r"(\d+) ?(d|days?|w|weeks?)( ago)?", text):
        day = today - _DAY * int(ago[1]) * (7 if ago[2].startswith("w") else 1)
    elif text in ("today", "yesterday"):
        day = today - _DAY * (text == "yesterday")
    elif re.search(r":|\dt\d", text):
        return None
    else:
        match _year_month_day(text):
            case [year]:
                return date(year, 1, 1), date(year + 1, 1, 1)
            case [year, month]:
                return _month(year, month)
            case parts:
                day = date(*parts)
    return day, day + _DAY


def _year_month_day(text: str) -> list[int]:
    if re.fullmatch(r"\d{8}", text):
        return [int(text[:4]), int(text[4:6]), int(text[6:])]
    words = re.split(r"[-/., ]+", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", text))
    named = [at for at, name in enumerate(_MONTHS.split(), 1) for word in words if word[2:] and name.startswith(word)]
    digits = [word for word in words if word.isdigit()]
    years, rest = [int(word) for word in digits if len(word) == 4], [int(word) for word in digits if len(word) != 4]
    if len(named) + len(digits) != len(words) or len(words) > 3 or len(named) > 1 or len(years) > 1:
        raise ValueError(text)
    if not years:
        raise _AmbiguousError("as it has no four-digit year")
    if not named and len(rest) == 2 and len(digits[0]) != 4:
        if max(rest) <= 12 and rest[0] != rest[1]:
            raise _AmbiguousError("as either number could be the month")
        rest.sort()
    return [*years, *named, *rest]
