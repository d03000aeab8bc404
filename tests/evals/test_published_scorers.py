"""GAIA, AssistantBench and DABench, rule by rule, on invented answers.

Each expected score is worked out from the benchmark's published rules.
"""

from math import log

import pytest

from agentkernel.evals import scorers


@pytest.mark.parametrize(
    ("answer", "truth", "passes"),
    [
        # A number: $, % and commas are deleted, and the rest must be exactly that number.
        ("918", "918", True),
        ("0918.00", "918", True),
        ("9.18e2", "918", True),
        ("\t918.\n", "918", True),
        ("918.0000001", "918", False),
        ("-918", "918", False),
        ("$73,000,000", "7.3e7", True),
        ("-$6.40", "-6.4", True),
        ("85%", "85", True),
        ("85%", "0.85", False),
        ("6,4", "6.4", False),
        ("6,4", "64", True),
        ("£85", "85", False),
        ("85 litres", "85", False),
        ("8 5", "85", False),
        ("zero", "0.0", False),
        (" ", "0.0", False),
        # A list: item by item, in order, without case or spaces but with punctuation.
        ("Wren;FINCH ;  tit", "wren, finch, tit", True),
        ("blue tit,wren", "bluetit; wren", True),
        ("finch, wren", "wren, finch", False),
        ("wren, robin", "wren, finch", False),
        ("wren", "wren, finch", False),
        ("wren finch", "wren; finch", False),
        ("wren, finch, tit", "wren, finch", False),
        ("wren, finch,", "wren, finch", False),
        ("wren, finch!", "wren, finch", False),
        ("x-ray, MRI", "xray, MRI", False),
        ("2:1; 5:3", "2:1,5:3", True),
        ("$8.50, 20%, pear", "8.5, 20, Pear", True),
        ("8, 20", "8%, 20%", False),
        ("4,500, 7", "4500, 7", False),
        ("86400", "86,400", False),
        ("86,400", "86,400", True),
        # A text: without case, spaces or ASCII punctuation.
        ("mt. KENYA", "Mt Kenya", True),
        ("fire\tfly\n", "Fire-fly", True),
        ("F", "F#", True),
        ("Lima; Peru", "lima peru", True),
        ("a violin", "violin", False),
        ("It was Io", "Io", False),
        ("Malmo", "Malmö", False),
        ("MALMÖ", "malmö", True),
        ("«Tosca»", '"Tosca"', False),
        ("...", "-", True),
    ],
)
def test_gaia(answer, truth, passes):
    assert scorers.gaia(answer, truth) is passes


FERRY = '{"ship": "Northern Star", "fare": 40}'
STOPS = '{"stop": "Quay", "minute": 5}\n{"stop": "Mill", "minute": 30}'


@pytest.mark.parametrize(
    ("answer", "truth", "score"),
    [
        # Reading a number
        ("64", "64.0", 1),
        ("$32", "64%", 1 - log(2)),
        ("6$4", "64", 0),
        ("900sqft", "900 square kilometers", 1),
        ("2,25", "2.25", 1),
        ("7,500", "7.5", 1),
        ("7,500", "7500", 0),
        ("64", "\n64\n \n", 1),
        # Numbers: 1 - ln(larger / smaller), and at least 0
        ("48", "64", 1 - log(4 / 3)),
        ("128", "64", 1 - log(2)),
        ("20", "64", 0),
        ("-64", "64", 0),
        ("0.0", "0.00", 1),
        ("0", "0.0002", 1 - log(2)),
        ("0.00015", "0", 1 - log(1.5)),
        ("64 seats", "64", 0),
        ("[64.0]", "64", 1),
        ('["$32"]', "64", 1 - log(2)),
        ("[64.0, 64.0]", "64", 0),
        # Texts: the F1 of the two sets of tokens
        ("An OLD-mill, road!", "the old mill road", 1),
        ("road road mill", "mill\troad", 1),
        ("theatre", "atre", 0),
        ("mill", "old mill road", 1 / 2),  # precision 1, recall 1/3
        ("old mill by the north road", "mill lane", 2 / 7),  # precision 1/5, recall 1/2
        ("harbour", "old mill", 0),
        ("gate 12.0", "Gate 12", 1),
        ("gate 1.5", "gate 15", 0),
        ("gate 21", "gate 12", 0),
        ("gate", "gate 12", 0),
        ("gate 12 row 9", "gate 12 row 4", 3 / 4),
        ("gate 12", "gate", 2 / 3),
        ("", "the", 0),
        # Lists: the best pairing, over the length of the longer list
        ('["rye", "oat", "spelt"]', "spelt\nrye\n\noat", 1),
        ('["rye", "oat"]', "spelt\nrye\noat\nwheat", 2 / 4),
        ('["rice", "oat", "maize"]', "oat", 1 / 3),
        ('["rye", "rye"]', "rye\noat", 1 / 2),
        ('["red wine", "wine"]', "red wine\nred", (2 / 3 + 2 / 3) / 2),  # not the greedy 1 + 0
        ("rye\noat\nspelt", "rye\noat\nspelt", (1 / 2) / 3),  # one item of three tokens
        ("[ ]", "rye\noat", 0),
        # Records: the F1 of the mean scores of their values
        ('{"fare": "$40", "ship": "northern star"}', FERRY, 1),
        ('{"ship": "Northern Star", "fare": 80}', FERRY, (1 + 1 - log(2)) / 2),
        ('{"ship": "Star", "fare": 40}', FERRY, (2 / 3 + 1) / 2),
        ('{"fare": 40}', FERRY, 2 / 3),  # precision 1, recall 1/2
        ('{"ship": "Northern Star", "fare": 40, "deck": 2, "cars": true}', FERRY, 2 / 3),
        ('{"Ship": "Northern Star", "fare": 40}', FERRY, 1 / 2),
        ('{"ship": ["Northern Star"], "fare": "forty"}', FERRY, 0),
        ('{"open": true, "days": ["Mon"]}', '{"open": true, "days": ["Fri", "Mon"]}', (1 + 1 / 2) / 2),
        ('{"fare": 40}', FERRY.replace('"', "'"), 2 / 3),
        ('{"open": true}', '{"open": 1}', 0),
        ("{}", FERRY, 0),
        ("Northern Star, 40", FERRY, 0),
        # Lists of records
        ('[{"stop": "Mill", "minute": 30}, {"stop": "Quay", "minute": 5}]', STOPS, 1),
        ('{"stop": "Mill", "minute": 30}\n{"stop": "Pier", "minute": 5}', STOPS, (1 + 1 / 2) / 2),
        ('{"stop": "Mill", "minute": 30}', STOPS, 1 / 2),
        ('[{"stop": "Mill", "minute": 30}, "Quay"]', STOPS, 0),
        ('["Quay", "7"]', "7\nQuay", 1),  # a line that is not JSON makes every line a text
    ],
)
def test_assistantbench(answer, truth, score):
    assert scorers.assistantbench(answer, truth) == pytest.approx(score)


@pytest.mark.parametrize(
    ("answer", "labels", "passes"),
    [
        ("So @slope_2[-0.75], and @trend[falling].", [["trend", "falling"], ["slope_2", "-0.75"]], True),
        ("@slope_2[-0.75] @trend[rising]", [["trend", "falling"], ["slope_2", "-0.75"]], False),
        ("@slope_2[-0.75]", [["trend", "falling"], ["slope_2", "-0.75"]], False),
        ("@rows[8] @unlabelled[9]", [["rows", "8"]], True),
        ("@Rows[8]", [["rows", "8"]], False),
        ("rows[8]", [["rows", "8"]], False),
        # Numbers may differ by less than 0.000001, however large they are.
        ("@rows[ 8.00 ]", [["rows", "8"]], True),
        ("@rows[7.9999991]", [["rows", "8"]], True),
        ("@rows[7.999998]", [["rows", "8"]], False),
        ("@rows[8.000002]", [["rows", "8"]], False),
        ("@total[5000000000.01]", [["total", "5000000000"]], False),
        ("@total[5,000]", [["total", "5000"]], False),
        # Texts must be the same to the letter.
        ("@trend[Falling]", [["trend", "falling"]], False),
        ("@trend[falling ]", [["trend", "falling"]], False),
        ("@trend['falling']", [["trend", "falling"]], False),
        # A value ends at the first ], may be empty, and cannot span lines.
        ("@ids[[3, 4]]", [["ids", "[3, 4"]], True),
        ("@ids[]", [["ids", ""]], True),
        ("@ids[0]", [["ids", ""]], False),
        ("There are none.", [["ids", ""]], False),
        ("@rows[\n8]", [["rows", "8"]], False),
        # Of a name that repeats, the last counts, on both sides.
        ("@rows[7] or rather @rows[8]", [["rows", "8"]], True),
        ("@rows[8] or rather @rows[7]", [["rows", "8"]], False),
        ("@rows[8]", [["rows", "7"], ["rows", "8"]], True),
    ],
)
def test_dabench(answer, labels, passes):
    assert scorers.dabench(answer, labels) is passes
