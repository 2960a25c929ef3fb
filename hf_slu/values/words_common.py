# SPDX-License-Identifier: Apache-2.0
"""Symbols that mean the same in every language. `docs/values.md` describes the format."""

TABLE = {
    "words": {
        "comma": ",",
        "connector": ",|@|~|/",
        "at": "@",
        "minus": "-|−",
        "plus": "+",
        "separator": "-|–|—|&",
        "range_separator": "-|–|—",
        "dash": "-|–|—",
        "over": "/",
        "currency": "$|€|£|¥|₹|₨|₩|₽|usd|eur|gbp|inr|jpy|cad|aud|us $",
        "percent": "%|°",
        "iso_time_prefix": "t",
        "boundary": '?|!|।|;|(|)|"',
    },
}
