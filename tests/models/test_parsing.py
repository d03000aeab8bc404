import pytest

from agentkernel.models.base import MalformedReply
from agentkernel.models.parsing import Block, code_blocks, json_object, without_reasoning


def with_done(fields):
    if "done" not in fields:
        raise MalformedReply('The JSON object lacks "done".')
    return fields["done"]


@pytest.mark.parametrize(
    "text",
    [
        '{"done": 1}',
        'Here it is:\n```json\n{"done": 1}\n```\nHope that helps {really}.',
        '<think>maybe {"done": 2}</think>{"done": 1}',
        'maybe {"done": 2}\n</think>\n\n{"done": 1}',
        '```json\n{"done": 2}\n```\n```json\n{"done": 1}\n```',
        '```json\n{"done": 1}\n```\n```json\n{"other": 2}\n```',
        "{'done': 1, 'items': [{\"a\": 1}],}",
        '{"note": "two\nlines", "done": 1}',
    ],
)
def test_finds_the_last_valid_object(text):
    assert json_object(text, with_done) == 1


@pytest.mark.parametrize(
    "text", ['<think>{"done": 1}</think> Hm.', '<think>{"done": 1}', "No.", '{"done": 1']
)
def test_takes_nothing_from_reasoning_or_half_an_object(text):
    with pytest.raises(MalformedReply, match="no JSON object"):
        json_object(text, with_done)


def test_deep_nesting_is_only_malformed():
    with pytest.raises(MalformedReply):
        json_object('{"a":' * 5000 + "}", with_done)


def test_code_that_mentions_the_reasoning_tag_is_kept_whole():
    text = "```python\nprint(reply.split('</think>'))\n```"
    assert without_reasoning(text) == text


def test_runs_tagged_blocks_in_order_and_no_samples():
    text = "```python\na = 1\n```\nIt prints:\n```\nimport os\n```\n"
    text += "```text\nx\n```\n```bash\nls\n```\n```Py\nb = 2\n```"
    assert code_blocks(text) == [Block("python", "a = 1"), Block("sh", "ls"), Block("python", "b = 2")]


@pytest.mark.parametrize("code", ["s = '```'", 's = """\n```\ninner\n```\n"""\nprint(s)'])
def test_backticks_in_a_string_do_not_end_the_block(code):
    assert code_blocks(f"```python\n{code}\n```\nDone.") == [Block("python", code)]
    assert code_blocks(str(Block("python", code))) == [Block("python", code)]


def test_a_block_in_a_list_loses_its_indent():
    assert code_blocks("1. Run:\r\n   ```python\r\n   a = 1\r\n   ```") == [Block("python", "a = 1")]


@pytest.mark.parametrize("after", ["", " \n", "\nThat prints it."])
def test_a_block_may_close_on_its_last_line_of_code(after):
    assert code_blocks(f"```python\na = 1\nprint(a)```{after}") == [Block("python", "a = 1\nprint(a)")]


def test_a_fence_within_a_string_does_not_close_half_a_block():
    with pytest.raises(MalformedReply, match="not closed"):
        code_blocks('```python\nnote = """use ```\nand then')


def test_half_a_block_is_refused():
    with pytest.raises(MalformedReply, match="not closed"):
        code_blocks("```python\nshutil.rmtree(folder")
