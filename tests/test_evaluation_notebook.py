from tests.test_notebooks import shown


def test_evaluation():
    cells = shown("05-evaluation")
    difference, low, high = map(float, cells['results.compare()[["difference", "low", "high"]]'].split()[-3:])
    assert low < difference < 0 < high
    assert "0 of 10" not in cells["ak.resample(run, at=1, n=10, check=task)"]
    assert "Success collapses at step 2" in cells["blamed"]
    assert cells["run.answer, fixed.answer, task.expected"] == "('176', '165', 165)"
