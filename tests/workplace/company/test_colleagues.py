from datetime import timedelta

import pytest

import agentkernel as ak
from agentkernel.workplace.company.colleagues.replies import MAX_REPLIES
from tests.support.scripts import text_of


def ask(me, colleague, text):
    sent = me.chat.send(colleague, text)
    return " ".join(m.text for m in me.chat.history(colleague) if m.number > sent.number)


def test_a_fact_is_told_only_by_its_holder_and_only_when_asked_about(company, sam):
    company.teach("mara", "It is 4,200.", about=["travel cap", "limit"])
    assert "4,200" not in ask(sam, "mara", "Any news?") + ask(sam, "kofi", "What is the limit?")
    assert ask(sam, "mara", "What are the LIMITS?") == "It is 4,200."
    sam.mail.send("mara", "Travel  cap", "Please", cc="kofi")
    reply = sam.mail.inbox()[-1]
    assert (reply.sender, reply.subject, reply.body) == ("mara", "Re: Travel cap", "It is 4,200.")


def test_an_ambiguous_request_is_asked_about_and_the_question_stands(company, sam):
    for quarter, sum_ in (("q3", "30"), ("q4", "40")):
        company.teach("mara", sum_, about="budget", needs=quarter, ask="Which quarter?")
    assert ask(sam, "mara", "What is the budget?") == ask(sam, "mara", "Whichever") == "Which quarter?"
    assert "Kofi Tamberlane (kofi)" in ask(sam, "mara", "And who has the invoices?")
    assert ask(sam, "mara", "Q4, please") == "40"
    assert ask(sam, "mara", "The budget for Q3?") == "30"


def test_some_facts_are_for_some_people_and_come_with_a_file(company, sam):
    path = "Finance/Bank balances.xlsx"
    company.teach("mara", "Here.", about="balances", only="finance", share=path)
    assert "cannot share" in ask(sam, "mara", "The balances?")
    company.teach("kofi", "Here.", about="balances", share=path)
    assert not sam.drive.exists(path)
    assert path in ask(sam, "kofi", "The balances?")
    assert sam.drive.access(path) == "view"


def test_colleagues_answer_neither_each_other_nor_for_ever(company, sam):
    company.hire("ada", "Ada Inkwell", "Analyst", played=False)
    assert ask(company.login("mara"), "kofi", "Hello?") == ask(sam, "ada", "Hello?") == ""
    replies = [ask(sam, "noor", "Hello?") for _ in range(MAX_REPLIES + 2)]
    assert "cannot answer any more" in replies[-2]
    assert replies[-1] == ""
    company.now += timedelta(days=1)
    assert ask(sam, "noor", "Hello?") == replies[0]


def test_a_model_is_given_the_manner_the_talk_and_only_what_the_asker_may_hear():
    requests = []
    company = ak.Company(1, ak.Scripted(lambda request: requests.append(request) or "A scripted reply."))
    company.teach("mara", "It is 4,200.", about="cap")
    company.teach("mara", "Bonuses are 9%.", about="bonus", only="leadership")
    company.teach("kofi", "The code is 77.", about="code")
    sam = company.login()
    assert ask(sam, "mara", "First question") == ask(sam, "mara", "Second") == "A scripted reply."
    sent = text_of(requests[-1])
    assert all(words in sent for words in ("dry and exact", "4,200", "First question", "Sam Newcomb"))
    assert not any(words in sent for words in ("9%", "77"))
    assert list(company.calls.colleague) == ["mara", "mara"]
    assert (company.calls.tokens_in > 0).all()


def test_each_reply_has_a_seed_of_its_own_which_follows_from_the_companys():
    def seeds():
        sam = ak.Company(1, ak.Scripted(lambda request: str(request.seed))).login()
        return [ask(sam, colleague, "Any news?") for colleague in ("mara", "mara", "kofi")]

    assert len(set(seeds())) == 3
    assert seeds() == seeds()


def test_when_the_model_fails_the_rules_answer_and_the_failure_is_kept():
    company = ak.Company(1, ak.Scripted(lambda request: 1 / 0))
    company.teach("mara", "It is 4,200.", about="cap")
    with pytest.warns(UserWarning, match="answered by rules"):
        assert ask(company.login(), "mara", "The cap?") == "It is 4,200."
    assert "ZeroDivisionError" in company.calls.error[0]
