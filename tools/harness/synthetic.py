"""Seeded tables of three shapes that TPC-H lacks. The same row count gives the same values."""

from collections.abc import Callable

import numpy as np
import polars as pl
from numpy.typing import NDArray

Random = np.random.Generator
Maker = Callable[[Random, int], pl.Series]
# A column's name, its Hive type and what makes its values.
Recipe = tuple[tuple[str, str, Maker], ...]

_YEAR_2020_MICROS = 1_577_836_800 * 10**6
_YEAR_2020_DAYS = 18_262

_COMMON_WORDS = """the to and a of I it is in for that was my on with not this but have you we be
at are so they as when after from had an if no or all would there one been can very will get just
time out up order about again still only which our back has please day new work now more than what
service account also days first two delivery problem because received could before same support
since never price customer product week last any please thanks great good issue update phone email
payment refund package arrived works screen battery quality error message tried called told sent
café naïve résumé Zürich São 東京"""


def table(recipe: Recipe, rows: int, seed: int) -> pl.DataFrame:
    """`rows` rows of every column of `recipe`."""
    random = np.random.default_rng(seed)
    return pl.DataFrame({name: make(random, rows) for name, _, make in recipe})


def _zipf(random: Random, choices: int, count: int) -> NDArray[np.int64]:
    """Ranks below `choices`, each about as frequent as the inverse of its rank."""
    ranks = np.exp(random.random(count) * np.log((choices + 2) / 2)) * 2 - 2
    return np.asarray(ranks, dtype=np.int64)


def _invented_words(random: Random, count: int) -> pl.Series:
    onsets = [*"bcdfghlmnprstvw", "", "br", "ch", "cl", "pl", "pr", "sh", "st", "th", "tr"]
    rhymes = [*"aeio", "al", "an", "ar", "ea", "en", "er", "es", "in", "it", "on", "or", "ou", "ur"]
    syllables = np.array([onset + rhyme for onset in onsets for rhyme in rhymes])
    endings = ["", "", "", "s", "s", "ed", "ing", "ly", "tion", "ment", "t", "d"]
    stems = random.choice(syllables, (count, 3))
    lengths, picks = random.integers(1, 4, count), random.choice(endings, count)
    words = zip(stems, lengths, picks, strict=True)
    return pl.Series(["".join(stem[:length]) + ending for stem, length, ending in words])


def nulls(share: float, make: Maker) -> Maker:
    def with_nulls(random: Random, rows: int) -> pl.Series:
        return make(random, rows).scatter(np.flatnonzero(random.random(rows) < share), None)

    return with_nulls


def serial(_: Random, rows: int) -> pl.Series:
    return pl.Series(np.arange(1, rows + 1))


def _uniform(low: int, high: int) -> Maker:
    return lambda random, rows: pl.Series(random.integers(low, high + 1, rows))


def counts(mean: float) -> Maker:
    """Mostly small, with a long tail."""
    return lambda random, rows: pl.Series(random.geometric(1 / (mean + 1), rows) - 1)


def _popular(choices: int) -> Maker:
    return lambda random, rows: pl.Series(random.permutation(choices)[_zipf(random, choices, rows)])


def _bell(mean: float, spread: float) -> Maker:
    return lambda random, rows: pl.Series(random.normal(mean, spread, rows).astype(np.int64))


def _in_runs(length: int, make: Maker) -> Maker:
    """Values that neighbouring rows share, `length` rows on average."""

    def repeated(random: Random, rows: int) -> pl.Series:
        run = np.cumsum(random.random(rows) < 1 / length)
        return make(random, int(run[-1]) + 1).gather(run)

    return repeated


def doubles(low: float, high: float, digits: int) -> Maker:
    return lambda random, rows: pl.Series(random.uniform(low, high, rows).round(digits))


def _probabilities(random: Random, rows: int) -> pl.Series:
    return pl.Series(random.beta(2, 3, rows))


def money(random: Random, rows: int) -> pl.Series:
    cents = pl.Series(random.lognormal(8, 1.5, rows).astype(np.int64))
    return (cents.cast(pl.Decimal(20, 2)) / 100).cast(pl.Decimal(12, 2))


def flags(random: Random, rows: int) -> pl.Series:
    return pl.Series(random.random(rows) < random.uniform(0.02, 0.5))


def dates(random: Random, rows: int) -> pl.Series:
    return pl.Series(_YEAR_2020_DAYS + random.integers(0, 1826, rows)).cast(pl.Date)


def _arrivals(random: Random, rows: int) -> pl.Series:
    """Ascending, to the millisecond."""
    millis = np.cumsum(random.exponential(90_000, rows).astype(np.int64))
    return pl.Series(_YEAR_2020_MICROS + millis * 1000).cast(pl.Datetime("us"))


def moments(random: Random, rows: int) -> pl.Series:
    """In no order, to the second."""
    seconds = random.integers(0, 1826 * 86_400, rows)
    return pl.Series(_YEAR_2020_MICROS + seconds * 10**6).cast(pl.Datetime("us"))


def labels(choices: int) -> Maker:
    def picked(random: Random, rows: int) -> pl.Series:
        return _invented_words(random, choices).gather(_zipf(random, choices, rows))

    return picked


def codes(random: Random, rows: int) -> pl.Series:
    """Nearly all distinct."""
    return pl.Series([f"K{code:09X}" for code in random.integers(0, 16**9, rows)])


def emails(random: Random, rows: int) -> pl.Series:
    user = labels(5_000)(random, rows) + "." + labels(20_000)(random, rows)
    return user + "@" + labels(300)(random, rows) + ".example"


def prose(mean_words: int) -> Maker:
    """Sentences over a Zipf vocabulary, with commas and now and then a quotation or line break."""
    marks = {" ": 0.8715, ", ": 0.06, ". ": 0.06, "? ": 0.005, ".\n": 0.002, ' "': 0.0015}

    def texts(random: Random, rows: int) -> pl.Series:
        words = pl.concat([pl.Series(_COMMON_WORDS.split()), _invented_words(random, 30_000)])
        lengths = 3 + random.gamma(2, (mean_words - 3) / 2, rows).astype(np.int64)
        count = int(lengths.sum())
        mark = random.choice(len(marks), count, p=list(marks.values()))
        mark[np.cumsum(lengths) - lengths] = len(marks)
        # One spelling of every word for each mark that can stand before it, and for none.
        capitals = words.str.to_titlecase()
        spellings = pl.concat(
            [m + (capitals if m[0] in ".?" else words) + ('"' if '"' in m else "") for m in marks]
            + [capitals]
        )
        tokens = spellings.gather(mark * len(words) + _zipf(random, len(words), count))
        row = pl.Series(np.repeat(np.arange(rows), lengths)).set_sorted()
        sentences = pl.DataFrame({"row": row, "token": tokens}).group_by("row", maintain_order=True)
        return sentences.agg(pl.col("token").str.join())["token"]

    return texts


# Visits to a shop's site.
INTS: Recipe = (
    ("id", "bigint", serial),
    ("site", "smallint", _in_runs(400, _popular(300))),
    ("visitor", "int", _in_runs(4, _uniform(1, 2_000_000))),
    ("hour", "tinyint", _in_runs(5_000, _uniform(0, 23))),
    ("country", "smallint", nulls(0.02, _in_runs(4, _popular(200)))),
    ("device", "tinyint", _in_runs(4, _popular(5))),
    ("age", "tinyint", nulls(0.35, _in_runs(4, _uniform(16, 90)))),
    ("page", "int", _popular(20_000)),
    ("campaign", "int", nulls(0.7, _popular(900))),
    ("status", "smallint", _in_runs(60, _uniform(200, 206))),
    ("latency_ms", "int", nulls(0.01, counts(120))),
    ("seconds", "int", nulls(0.1, counts(35))),
    ("scroll_percent", "tinyint", nulls(0.2, _uniform(0, 100))),
    ("clicks", "int", counts(2)),
    ("searches", "int", nulls(0.05, counts(0.4))),
    ("items_seen", "int", nulls(0.05, counts(6))),
    ("items_added", "int", nulls(0.05, counts(0.2))),
    ("errors", "int", counts(0.01)),
    ("rating", "tinyint", nulls(0.93, _uniform(1, 5))),
    ("discount", "smallint", nulls(0.6, counts(8))),
    ("rank_change", "int", nulls(0.15, _bell(0, 12))),
    ("temperature", "smallint", nulls(0.03, _in_runs(4, _bell(12, 9)))),
    ("variant", "tinyint", nulls(0.5, _uniform(0, 3))),
    ("returning", "tinyint", _in_runs(4, _uniform(0, 1))),
)

# Support tickets.
STRINGS: Recipe = (
    ("id", "bigint", serial),
    ("created_at", "timestamp", _arrivals),
    ("closed_at", "timestamp", nulls(0.2, moments)),
    ("author", "string", emails),
    ("category", "string", labels(40)),
    ("title", "string", prose(8)),
    ("body", "string", prose(55)),
    ("reply", "string", nulls(0.6, prose(30))),
    ("latitude", "double", nulls(0.1, doubles(-60, 70, 6))),
    ("longitude", "double", nulls(0.1, doubles(-180, 180, 6))),
    ("score", "double", _probabilities),
)

FEATURES: Recipe = (
    ("count", "int", counts(20)),
    ("amount", "decimal(12,2)", nulls(0.1, money)),
    ("segment", "string", labels(12)),
    ("ratio", "double", nulls(0.05, doubles(0, 100, 4))),
    ("flag", "boolean", flags),
    ("day", "date", nulls(0.3, dates)),
    ("level", "smallint", nulls(0.2, _uniform(0, 9))),
    ("place", "string", nulls(0.15, labels(2_000))),
    ("total", "bigint", _uniform(0, 50_000_000)),
    ("rare", "int", nulls(0.95, counts(300))),
    ("seen_at", "timestamp", nulls(0.5, moments)),
    ("code", "string", nulls(0.4, codes)),
)

# A table of customer features: a key and 396 columns.
WIDE: Recipe = (
    ("id", "bigint", serial),
    *((f"{name}_{group}", kind, make) for group in range(33) for name, kind, make in FEATURES),
)
