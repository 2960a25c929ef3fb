"""`resolve_slots` and `find_values`: expressions inside an utterance."""

import re
from datetime import datetime

import pytest

from hf_slu.core.errors import InputError
from hf_slu.values.resolution import SLOT_TYPES, find_values, resolve_slots

FRIDAY_MORNING = datetime(2027, 1, 8, 10)
SLOT_TYPE_BY_LABEL = {slot_type: slot_type for slot_type in SLOT_TYPES}


def resolve_annotated(annotated_text):
    """Resolve the slots written as `[text]`, which are of type datetime, or as `[text](label)`."""
    text, slots = "", []
    for plain, slot_text, label in re.findall(r"([^\[]*)(?:\[(.*?)\](?:\((\w+)\))?)?", annotated_text):
        text += plain
        if slot_text:
            slots.append({"label": label or "datetime", "start": len(text), "end": len(text + slot_text)})
            text += slot_text
    return resolve_slots(text, slots, SLOT_TYPE_BY_LABEL, reference_time=FRIDAY_MORNING)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[कल] [सुबह] [सात बजे] जगा दो", "2027-01-09T07:00:00"),
        ("[कल] मुझे [शाम] को उठाना [सात] बजे", "2027-01-09T19:00:00"),
        ("[kal] [subah] [saat baje] alarm laga do", "2027-01-09T07:00:00"),
        ("remind me [tomorrow] to call mom at [5 pm]", "2027-01-09T17:00:00"),
        ("[next week] book it on [tuesday] at [9 am]", "2027-01-12T09:00:00"),
    ],
)
def test_resolve_slots_gives_each_part_the_whole_moment(text, expected):
    assert resolve_annotated(text) == [expected] * text.count("[")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("from [3 pm] to [5 pm]", ["08T15", "08T17"]),
        ("from [five] to [six pm]", ["08T17", "08T18"]),
        ("from [9] to [5]", ["09T09", "09T17"]),
        ("from [3 pm] to [5 pm] [tomorrow]", ["09T15", "09T17", "09T17"]),
        ("[monday] from [10 pm] to [2 am]", ["11T22", "11T22", "12T02"]),
        ("[कल] [शाम] [3] से [5 बजे] तक", ["09T15", "09T15", "09T15", "09T17"]),
        ("move [monday]'s meeting to [friday]", ["11T00", "15T00"]),
        ("move my [3 pm] meeting to [monday]", ["08T15", "11T00"]),
        ("change [tomorrow]'s alarm from [7 am] to [6]", ["09T07", "09T07", "09T06"]),
        ("[tomorrow] from [5] to [7]", ["09T17", "09T17", "09T19"]),
        ("wake me [tomorrow] at [5]", ["09T05", "09T05"]),
        ("[कल] [पांच बजे] का अलार्म", ["09T05", "09T05"]),
        ("remind me at [5 pm] about [tomorrow]'s meeting", ["08T17", "09T00"]),
        ("remind me at [6 pm] that the rent is due [monday]", ["08T18", "11T00"]),
        ("[tomorrow] about [5 pm]", ["09T17", "09T17"]),
        ("alarms at [7 am] and [6 am]", ["09T07", "09T06"]),
    ],
)
def test_resolve_slots_keeps_distinct_moments_apart(text, expected):
    assert resolve_annotated(text) == [f"2027-01-{day_and_hour}:00:00" for day_and_hour in expected]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("next [saturday](date)", ["2027-01-16"]),
        ("at [seven](time) pm", ["19:00:00"]),
        ("शाम को मुझे [सात बजे](time) जगाना", ["19:00:00"]),
        ("[कल](date) बारिश हुई थी", ["2027-01-07"]),
        ("[कल](date) मैंने कितना खर्च किया", ["2027-01-07"]),
        ("[कल](date) मैं दिल्ली गया", ["2027-01-07"]),
        ("[कल](date) मैं दिल्ली गया और [परसों](date) मुंबई जाऊंगा", ["2027-01-07", "2027-01-10"]),
        ("[कल](date) मैं दिल्ली गया, [परसों](date) का टिकट बुक करो", ["2027-01-07", "2027-01-10"]),
        ("[कल](date) मैंने टिकट रद्द किया, [परसों](date) का टिकट बुक करो", ["2027-01-07", "2027-01-10"]),
        ("[परसों](date) मैं दिल्ली गया और [कल](date) लौटा", ["2027-01-06", "2027-01-07"]),
        ("[kal](date) main dilli gaya, [parso](date) mumbai jaunga", ["2027-01-07", "2027-01-10"]),
        ("मैंने सोचा था कि [कल](date) दिल्ली जाऊँगी", ["2027-01-09"]),
        ("[कल](date) राहुल ने क्या कहा", ["2027-01-07"]),
        ("[kal](date) rahul ne kya bola", ["2027-01-07"]),
        ("बॉस ने [कल](date) की मीटिंग रखी है", ["2027-01-09"]),
        ("राहुल ने कहा था कि [कल](date) छुट्टी है", ["2027-01-09"]),
        ("राहुल ने कहा था कि [कल](date) छुट्टी थी", ["2027-01-07"]),
        ("[कल](date) राहुल ने क्या कहा था", ["2027-01-07"]),
        ("मैंने कहा था [कल](date) का अलार्म लगाओ", ["2027-01-09"]),
        ("the package arrived on [thursday](date)", ["2027-01-07"]),
        ("tell me if it has not arrived by [monday](date)", ["2027-01-11"]),
        ("meet me at park ave NE on [monday](date)", ["2027-01-11"]),
        ("i got charged twice on [the 3rd](date)", ["2027-01-03"]),
        ("मैंने [कल](date) एक पता जोड़ा क्या आप इसे ढूंढेंगे", ["2027-01-07"]),
        ("[कल](date) मेगा सेल थी", ["2027-01-07"]),
        ("[कल](date) टीम कितने रन से हारी?", ["2027-01-07"]),
        ("[kal](date) main dilli gaya", ["2027-01-07"]),
        ("[कल](date) की मीटिंग रद्द हो गई", ["2027-01-09"]),
        ("[मंगलवार](date) का रखा गया अलार्म", ["2027-01-12"]),
        ("[kal](date) kisne call kiya", ["2027-01-07"]),
        ("मुझे [शनिवार](date) को आमंत्रित किया गया", ["2027-01-09"]),
        ("[कल](date) कौन सा अलार्म मैंने सेट किया है", ["2027-01-09"]),
        ("show my payments since [march 5](date)", ["2026-03-05"]),
        ("[सोमवार](date) से अब तक का खर्च", ["2027-01-04"]),
        ("fly on [march 5](date) and return on [the 10th](date)", ["2027-03-05", "2027-03-10"]),
        ("fly on [march 5](date) and come back [3 days later](date)", ["2027-03-05", "2027-03-08"]),
        ("[अगले शुक्रवार](date) जाना है और [रविवार](date) को वापस", ["2027-01-15", "2027-01-17"]),
        ("leave on [monday](date) and return [in 5 days](date)", ["2027-01-11", "2027-01-13"]),
        ("from [march 5](date) to [the 10th](date)", ["2027-03-05", "2027-03-10"]),
        ("from [dec 28](date) to [jan 10](date)", ["2027-12-28", "2028-01-10"]),
        ("[march 5](date) or [march 2](date)", ["2027-03-05", "2027-03-02"]),
        ("move [march 5](date) to [march 2](date)", ["2027-03-05", "2027-03-02"]),
        ("fly on [march 5](date) and back [the next day](date)", ["2027-03-05", "2027-03-06"]),
        ("[somvar](date) ko jana hai aur [usi din](date) wapas", ["2027-01-11", "2027-01-11"]),
        ("arrive [monday] and leave [the next morning at 7]", ["2027-01-11T00:00:00", "2027-01-12T07:00:00"]),
        ("[the 3rd](date) to [the 5th of may](date)", ["2027-05-03", "2027-05-05"]),
        ("[the 28th](date) to [the 3rd of february](date)", ["2027-01-28", "2027-02-03"]),
        ("[the 15th](date) to [the 20th of next month](date)", ["2027-02-15", "2027-02-20"]),
        ("[march 5](date) to [april 2 2028](date)", ["2028-03-05", "2028-04-02"]),
        ("[dec 28](date) to [jan 3 2028](date)", ["2027-12-28", "2028-01-03"]),
        ("[march 5](date) or [6](date)", ["2027-03-05", "2027-03-06"]),
        ("move [march 5](date) to [the 2nd](date)", ["2027-03-05", "2027-03-02"]),
        ("move [march 5](date) to [march 9 2028](date)", ["2027-03-05", "2028-03-09"]),
        ("[kal](date) meeting thi use [parso](date) kar do", ["2027-01-07", "2027-01-10"]),
        ("[कल](date) बारिश थी क्या [परसों](date) होगी", ["2027-01-07", "2027-01-10"]),
        ("[कल](date) बारिश थी और [परसों](date)", ["2027-01-07", "2027-01-06"]),
        ("remind me [friday](date) that rent was due [monday](date)", ["2027-01-15", "2027-01-11"]),
        ("i paid on [the 3rd](date) when will it arrive", ["2027-01-03"]),
        ("who called me on [tuesday](date)", ["2027-01-05"]),
        ("show my transactions from [december 20](date)", ["2026-12-20"]),
        ("my flight was moved to [monday](date)", ["2027-01-11"]),
        ("the friday after [march 5](date)", ["2027-03-12"]),
        ("the [friday](date) after march 5", ["2027-03-12"]),
        ("5 march ke baad wale [shukravar](date) ko", ["2027-03-12"]),
        ("price [20](number) - [30](number)", [20, 30]),
        ("set it to -[5](number)", [-5]),
        ("call at [3 pm] in EST", [None]),
        ("call at [3 pm] in the office", ["2027-01-08T15:00:00"]),
        ("between [2](number) and [3](number) lakh", [200_000, 300_000]),
        ("from [500](number) to [2](number) thousand", [500, 2000]),
        ("what happened on [monday](date)", ["2027-01-04"]),
        ("did i set an alarm for [monday](date)", ["2027-01-11"]),
        ("remind me in [twenty minutes]", ["2027-01-08T10:20:00"]),
        ("send [2.5](number) lakh to [Asha](contact)", [250_000, None]),
        ("timer for [20](duration) minutes", [1200]),
    ],
)
def test_resolve_slots_reads_context(text, expected):
    assert resolve_annotated(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("जगा दो [ग्यारह बजे](time)", ["11:00:00"]),
        ("table for [4](number) at [7pm]", [4, "2027-01-08T19:00:00"]),
        ("table for 4 at [7pm]", ["2027-01-08T19:00:00"]),
        ("rate it [four](number) out of [five](number)", [4, 5]),
        ("[छह](time) बजे [सात](time) बजे", ["06:00:00", "07:00:00"]),
        ("on [diwali] at [7 pm]", [None, None]),
        ("on [diwali](date) at [7 pm](time)", [None, "19:00:00"]),
        ("[this weekend](date) at [7 pm]", [None, None]),
        ("[next week] at [7 pm]", [None, None]),
        ("in [march] at [7 pm]", [None, None]),
        ("remind me [an hour] before the meeting", [None]),
        ("[एक घंटा पहले] याद दिलाना", [None]),
        ("table for 4 [10 pm](time)", ["22:00:00"]),
        ("at seven [ten am](time)", ["07:10:00"]),
        ("seven [ten](time) pm", ["19:10:00"]),
        ("[5 march](date) '28", ["2028-03-05"]),
        ("table for 2 [march 15](date)", ["2027-03-15"]),
        ("[march 15](date) 10 people", ["2027-03-15"]),
        ("pay 2000 on [march 15](date)", ["2027-03-15"]),
        ("in 2028 on [march 15](date)", ["2028-03-15"]),
        ("a car for 3 days from [march 5](date)", ["2027-03-05"]),
        ("a room for [2 hours](duration) from [3 pm](time)", [7200, "15:00:00"]),
        ("[kal](date) se 3 din ke liye", ["2027-01-09"]),
        ("[kal](date) se [3 din](duration) ki chutti", ["2027-01-09", 259_200]),
        ("an alarm for 10 minutes from [now]", ["2027-01-08T10:10:00"]),
        ("set it for [a week from tuesday](date)", ["2027-01-19"]),
        ("finish it before [friday](date)", ["2027-01-15"]),
        ("[monday](date) after work", ["2027-01-11"]),
        ("remind me [tomorrow](date) of the meeting", ["2027-01-09"]),
        ("the [5th](date) of every month", ["2027-02-05"]),
        ("the [first](ordinal) of the songs", [1]),
        ("today call mom at [5 pm] my time", ["2027-01-08T17:00:00"]),
        ("[8 am](time) every day [this week](date)", ["08:00:00", None]),
    ],
)
def test_resolve_slots_ignores_unrelated_context(text, expected):
    assert resolve_annotated(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        # The slot is a part of a phrase with another value.
        "[the last day] of school",
        "my [last day] at work",
        "on [the day] of the wedding",
        "the [last friday] of ramadan",
        "sawan ke [pehle somvar]",
        "दिवाली के [अगले दिन]",
        "the [monday] after easter",
        "friday after [march 5]",
        "दिवाली के बाद वाले [सोमवार] को",
        "the weekend after [march 5]",
        "the night before [christmas]",
        "the week of [march 5]",
        "a few days before [march 5]",
        "[5 मार्च] के कुछ दिन बाद",
        "the [second](date) week of march",
        "a week on [friday]",
        "good [friday]",
        "a few [hundred](number)",
        "[2](number) point 5",
        "[two](number) and a half",
        "[5](number) below zero",
        "the [second](ordinal) last song",
        "timer for [2 hours](duration) 30",
        # The day, the zone or the origin is unknown.
        "on diwali at [7 pm]",
        "next week at [7 pm]",
        "kal mujhe yaad dilana [5 baje]",
        "[3 pm] london time",
        "move my meeting [an hour later]",
        "make my alarm [10 minutes earlier]",
    ],
)
def test_resolve_slots_returns_none_where_untagged_words_change_the_value(text):
    assert resolve_annotated(text) == [None]


def test_resolve_slots_raises_on_unknown_slot_type():
    with pytest.raises(InputError, match=r"'amount' in `slot_types`.*'money'"):
        resolve_slots("5", [], {"amount": "money"})


@pytest.mark.parametrize(
    ("text", "slot_type", "expected"),
    [
        ("send $50 to john tomorrow at 5 pm", "number", {"$50": 50}),
        ("send $50 to john tomorrow at 5 pm", "date", {"tomorrow": "2027-01-09"}),
        ("send $50 to john tomorrow at 5 pm", "time", {"5 pm": "17:00:00"}),
        ("send $50 to john tomorrow at 5 pm", "datetime", {"tomorrow at 5 pm": "2027-01-09T17:00:00"}),
        ("pay 500 rupees, then 2.5k.", "number", {"500 rupees": 500, "2.5k": 2500}),
        ("राहुल को दो लाख भेज दो", "number", {"दो लाख": 200_000}),
        ("राहुल को 500 रुपये दो", "number", {"500 रुपये": 500}),
        ("मुझे दो टिकट चाहिए", "number", {"दो": 2}),
        ("दो या तीन", "number", {"दो": 2, "तीन": 3}),
        ("आइटम दो को हटा दो", "number", {"दो": 2}),
        ("teen ticket book karo", "number", {"teen": 3}),
        ("mujhe paise do aur char ticket", "number", {"char": 4}),
        ("meet at 5 with john", "time", {"5": "17:00:00"}),
        ("run it for 1h30m", "duration", {"1h30m": 5400}),
        ("run it for 1h30m", "time", {}),
        ("wait a second", "duration", {"a second": 1}),
        ("add a third of it", "number", {"a third": 1 / 3}),
        ("add a third ticket", "ordinal", {"third": 3}),
        ("timer for 2 minutes 30", "duration", {}),
        ("book 2 hours 30 people", "duration", {"2 hours": 7200}),
        ("between one hundred and two hundred", "number", {"one hundred": 100, "two hundred": 200}),
        ("wake me at seven pm", "time", {"seven pm": "19:00:00"}),
        ("from 3 to 5 pm", "time", {"3": "15:00:00", "5 pm": "17:00:00"}),
        ("pay 20 dollars in 20 minutes", "duration", {"20 minutes": 1200}),
        ("the friday after march 5", "date", {"the friday after march 5": "2027-03-12"}),
        ("a car for 3 days from march 5", "date", {}),
        ("on diwali at 7 pm", "datetime", {}),
        ("😀 on the 5th of May", "date", {"the 5th of May": "2027-05-05"}),
    ],
)
def test_find_values_returns_spans_and_values(text, slot_type, expected):
    matches = find_values(text, slot_type, reference_time=FRIDAY_MORNING)
    assert {text[start:end]: value for start, end, value in matches} == expected


@pytest.mark.parametrize(
    "text",
    [
        "may i sit in the sun",
        "what do i do on main street",
        "play the second song on my mp3 player",
        "which one is on the 3rd floor",
        "call 555-1234",
        "good morning",
        "गाना बजा दो",
        "रवि के साथ",
        "एक गाना बजाओ",
        "राहुल को दो ना",
        "mujhe bata do",
        "ram das ko call karo",
        "teen titans go",
        "i may do it",
        "play 80s songs",
        "black friday deals",
        "the last day of school",
        "the monday after easter",
        "mere saath din bitao",
        "ravi ke saath march mein",
        "thousands of songs",
        "add a second alarm",
        "book a third ticket",
        # These have two readings.
        "राहुल को पांच सौ दो",
        "भेज दो सौ रुपये",
    ],
)
def test_find_values_ignores_homographs_and_identifiers(text):
    # Some of these texts contain a real ordinal.
    slot_types = [slot_type for slot_type in SLOT_TYPES if slot_type != "ordinal"]
    assert [find_values(text, slot_type) for slot_type in slot_types] == [[]] * len(slot_types)
