# SPDX-License-Identifier: Apache-2.0
"""English words. `docs/values.md` describes the format."""

TABLE = {
    # "3/7" is 7 March with these regions ("" is a tag without a region) and 3 July with any other.
    "month_first_regions": ["", "US", "PH", "CA"],
    "words": {
        # Words without a value of their own.
        "connector": (
            "on|at|in|of|the|'s|around|about|approximately|approx|roughly|exactly|precisely|sharp|ish"
            "|early|late|later"
        ),
        "boundary": (
            "for|by|from|since|until|till|til|to|through|within|during|starting|only|just|please|or so|and|or"
        ),
        "separator": "to|until|till|til|through|thru|and|or|then|about|instead of|not|but",
        "range_separator": "to|until|till|til|through|thru",
        "range_start": "from|between",
        "bound": "less than|more than|fewer than|at least|at most|up to|under|over|almost|nearly",
        "article": "the",
        "indefinite_article": "a|an|another",
        "of": "of",
        "at": "at|at about|at around|around",
        "on": "on",
        "in": "in|in the|at",
        "and": "and",
        "for": "for",
        # Numbers
        "minus": "minus|negative",
        "plus": "plus|positive",
        "point": "point|dot",
        "over": "over|out of|upon|divided by",
        "zero": "zero|oh|o|nought",
        "below_zero": "below zero",
        "vague": "few|several|many|any|what|which",
        "ordinal_suffix": "st|nd|rd|th",
        "currency": (
            "dollar|dollars|buck|bucks|euro|euros|pound|pounds|quid|rupee|rupees|rs|yen|yuan|us dollars"
            "|peso|pesos|franc|francs|dirham|dirhams"
        ),
        "minor_currency": "cent|cents|pence|paise|paisa",
        "percent": "percent|per cent|degree|degrees",
        # Durations and offsets
        "whole": "all|whole|full|entire|all the",
        "additional": "more|additional|extra|full|whole|another",
        "unit_letter": "s|m|d",
        "duration_suffix": "long|time|'s",
        "future_prefix": "in|after|within|in about|in around",
        "ago": "ago|back",
        "after": "later|hence",
        "after_origin": "after|from",
        "before": "earlier",
        "before_origin": "before|prior to",
        # Clock times
        "oclock": "o'clock|oclock|clock",
        "hours_suffix": "hours|hrs|h",
        "past_hour": "past|after",
        "half_past": "half",
        "hour_then_minutes": "h",
        "to_hour": "to|till|til|before|of",
        "now": (
            "now|right now|just now|right away|immediately|asap|as soon as possible|at the moment"
            "|currently|at present|this moment|this time|same time|the present time|this minute"
        ),
        "time_zone": "utc|gmt|est|edt|cst|cdt|mst|mdt|pst|pdt|bst|cet|cest|ist|et|ct|pt|eastern|pacific",
        "zone_suffix": "time",
        "local_zone": "local time|my time|our time",
        "end": "end",
        "end_of_day": "end of day|end of the day|eod",
        # Dates
        "today": "today",
        "same_moment": "this time|same time|this day|same day|this date|same date",
        "final": "last|final",
        "date_suffix": "day",
        "period": "week|weekend|month",
        "unknown_day": (
            "easter|diwali|holi|eid|thanksgiving|good friday|black friday|easter sunday|easter monday"
            "|cyber monday|chinese new year|weekend|on my birthday"
        ),
        # Context
        "reschedule": "change|move|reschedule|shift|push|postpone|prepone|switch|instead of",
        "return": "return|returning|come back|coming back|fly back|flying back|check out|checkout",
        "dependent_day": "same day|next day|following day|next morning|following morning",
        "wake": "wake|get up|alarm|alarms",
        "topic": "about|that|regarding",
        "past_prefix": "since|transactions from|statement from|photos from",
        # These mean the past only for a date shortly after them.
        "past_verb": (
            "i paid|i ordered|i bought|i received|i sent|i called|who called|i missed|i made|i placed|i took"
            "|i went|i saw|i visited|i lost|i transferred|emails sent|messages sent"
            "|it arrived|package arrived|parcel arrived|order arrived"
        ),
        "past_tense": "was|were|did|happened|won|rained|spent|paid|got charged",
        "future_tense": (
            "will|'ll|going to|gonna|remind|wake|wondering|hoping|thinking|set|schedule|scheduled|book"
            "|planning|be paid|moved to|rescheduled|postponed"
        ),
        # Function words that follow a number without being counted by it.
        "particle": "with|i|you|u|we|they|he|she|it|not|if|when|because",
        # Words with a frequent other meaning, and phrases that name no value.
        "homograph": (
            "may|march|mar|sat|sun|wed|jan|half|quarter|second|grand|couple|pair|nil|nought|naught|now|eve"
        ),
        "idiom": (
            "this one|that one|which one|no one|the one|next one|last one|new one|another one|any one"
            "|every one|good morning|good afternoon|good evening|good night|one of"
            "|may be|may i|may have|of every month|of each month"
        ),
    },
    "cardinal": {
        0: "zero|nought|naught|nil",
        1: "one",
        2: "two|couple|a couple|couple of|a couple of|a pair of",
        3: "three",
        4: "four",
        5: "five",
        6: "six",
        7: "seven",
        8: "eight",
        9: "nine",
        10: "ten",
        11: "eleven",
        12: "twelve",
        13: "thirteen",
        14: "fourteen",
        15: "fifteen",
        16: "sixteen",
        17: "seventeen",
        18: "eighteen",
        19: "nineteen",
    },
    "tens": {
        20: "twenty",
        30: "thirty",
        40: "forty|fourty",
        50: "fifty",
        60: "sixty",
        70: "seventy",
        80: "eighty",
        90: "ninety",
    },
    "scale": {
        12: "dozen",
        100: "hundred",
        1000: "thousand",
        100000: "lakh|lac",
        1000000: "million",
        10000000: "crore",
        1000000000: "billion",
        1000000000000: "trillion",
    },
    # Scales that need a number before them. An upper-case entry matches only in upper case: "5 m" may be
    # metres.
    "scale_suffix": {
        12: "dozens",
        100: "hundreds",
        1000: "thousands|k|grand",
        100000: "lakhs|lacs",
        1000000: "millions|mil|mn|mln|M|MM",
        10000000: "crores|cr",
        1000000000: "billions|bil|bn|bln|B",
        1000000000000: "trillions|tn|trn|tln|T",
    },
    # Scales that also need a currency: "$5m".
    "money_scale": {
        1000000: "m|mm",
        1000000000: "b",
    },
    "ordinal": {
        1: "first",
        2: "second",
        3: "third",
        4: "fourth",
        5: "fifth",
        6: "sixth",
        7: "seventh",
        8: "eighth",
        9: "ninth|nineth",
        10: "tenth",
        11: "eleventh",
        12: "twelfth|twelveth|twelvth",
        13: "thirteenth",
        14: "fourteenth",
        15: "fifteenth",
        16: "sixteenth",
        17: "seventeenth",
        18: "eighteenth",
        19: "nineteenth",
        20: "twentieth",
        30: "thirtieth",
        40: "fortieth",
        50: "fiftieth",
        60: "sixtieth",
        70: "seventieth",
        80: "eightieth",
        90: "ninetieth",
        100: "hundredth",
        1000: "thousandth",
        1000000: "millionth",
        1000000000: "billionth",
        1000000000000: "trillionth",
    },
    "denominator": {
        2: "half|halves",
        3: "thirds",
        4: "quarter|quarters|fourths",
        5: "fifths",
        6: "sixths",
        7: "sevenths",
        8: "eighths",
        9: "ninths",
        10: "tenths",
        11: "elevenths",
        12: "twelfths",
        13: "thirteenths",
        14: "fourteenths",
        15: "fifteenths",
        16: "sixteenths",
        17: "seventeenths",
        18: "eighteenths",
        19: "nineteenths",
        20: "twentieths",
        30: "thirtieths",
        40: "fortieths",
        50: "fiftieths",
        100: "hundredths",
        1000: "thousandths",
        1000000: "millionths",
    },
    "fraction": {
        "1/2": "half",
        "1/4": "quarter",
    },
    "unit": {
        "second": "second|seconds|sec|secs|s",
        "minute": "minute|minutes|min|mins|m",
        "hour": "hour|hours|hr|hrs|h",
        "day": "day|days|d",
        "partial_day": (
            "business day|business days|working day|working days|work day|work days|workday|workdays"
            "|weekday|weekdays|night|nights"
        ),
        "week": "week|weeks|wk|wks",
        "fortnight": "fortnight|fortnights",
        "month": "month|months|mo|mos",
        "year": "year|years|yr|yrs",
        "decade": "decade|decades",
    },
    "meridiem": {
        "am": "am|a m",
        "pm": "pm|p m",
    },
    # Only directly after a clock time: "7:30p".
    "meridiem_letter": {
        "am": "a",
        "pm": "p",
    },
    "day_part": {
        "morning": "morning|mornings|dawn|daybreak|breakfast|breakfast time",
        "midmorning": "mid morning|midmorning",
        "noon": "noon|noonish|midday|mid day|noontime|middle of the day",
        "lunch": "lunch|lunchtime|lunch time",
        "afternoon": "afternoon|afternoons|after noon",
        "midafternoon": "mid afternoon|midafternoon",
        "evening": "evening|evenings|eve|dinner|dinnertime|dinner time|supper",
        "night": "night|nighttime|night time|overnight",
        "midnight": "midnight|mid night",
        "daytime": "daytime|day time",
    },
    "today_part": {
        "night": "tonight|tonite",
    },
    "day_offset": {
        0: "today|todays|earlier today|current day|current date|present day",
        1: "tomorrow|tomorrows|tommorow|tomorow|tommorrow|tmr|tmrw",
        2: "day after tomorrow|overmorrow",
        -1: "yesterday|yesterdays",
        -2: "day before yesterday",
    },
    # By calendar week, month or year: "next Friday" is the Friday of next week.
    "relative": {
        0: "this|current|same",
        1: "next|following",
        2: "next to next|next next",
        -1: "last|previous",
        -2: "last to last",
    },
    # The nearest one in a direction: "coming Friday" may be tomorrow.
    "nearest": {
        1: "coming|upcoming|up coming|this coming|this upcoming|this next",
        -1: "past|this past",
    },
    # A weekday relative to another date: "the Friday after March 5".
    "weekday_direction": {
        1: "after|following",
        -1: "before",
    },
    "weekday": {
        0: "monday|mondays|mon",
        1: "tuesday|tuesdays|tue|tues",
        2: "wednesday|wednesdays|wed|weds",
        3: "thursday|thursdays|thu|thur|thurs",
        4: "friday|fridays|fri",
        5: "saturday|saturdays|sat",
        6: "sunday|sundays|sun",
    },
    "month": {
        1: "january|jan",
        2: "february|feb|febuary",
        3: "march|mar",
        4: "april|apr",
        5: "may",
        6: "june|jun",
        7: "july|jul",
        8: "august|aug",
        9: "september|sep|sept",
        10: "october|oct",
        11: "november|nov",
        12: "december|dec",
    },
    # Month and day.
    "holiday": {
        "01-01": "new year's day|new years day",
        "02-14": "valentine's day|valentines day",
        "10-31": "halloween",
        "12-24": "christmas eve",
        "12-25": "christmas|christmas day|xmas",
        "12-26": "boxing day",
        "12-31": "new year's eve|new years eve",
    },
}
