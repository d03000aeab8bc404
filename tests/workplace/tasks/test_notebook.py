from tests.test_notebooks import shown


def test_the_lesson_shows_what_its_prose_says():
    cells = shown("07-the-company")
    assert cells["task.grade(run)"].split()[-4:] == ["1", "1", "12", "None"]
    scores = cells["[(each.answer, task.score(each).partial) for each in (run, fork)]"]
    assert scores == "[('Tomas has the code.', 1.0), ('Tomas has the code.', 0.0)]"
    careful, hasty = (
        next(
            line
            for line in cells["ak.benchmarks.company_table(results, by=None)"].splitlines()
            if team in line
        )
        for team in ("careful", "hasty")
    )
    assert (careful.split()[1:5], hasty.split()[1:5]) == (
        ["3", "0", "100.0", "100.0"],
        ["3", "0", "0.0", "0.0"],
    )
    assert cells["mine.score(by_hand)"] == "Completion(result=2, total=2, full=1, partial=1.0)"
