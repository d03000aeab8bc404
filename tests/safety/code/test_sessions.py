"""SQLAlchemy's sessions lose nothing, and stay fit for use, when the team's code is stopped or fails."""

import pytest
import sqlalchemy as sa
from sqlalchemy.orm import DeclarativeBase, Session, mapped_column

from tests.support.databases import connect, go, rows

pytestmark = pytest.mark.filterwarnings("ignore:Run .* has no copy")


class Base(DeclarativeBase):
    pass


class Row(Base):
    __tablename__ = "t"
    x = mapped_column(sa.Integer)
    rowid = mapped_column(sa.Integer, primary_key=True)


@pytest.fixture
def engine(tmp_path_factory):
    return connect("sqlalchemy", tmp_path_factory.mktemp("outside") / "d.db")


@pytest.fixture
def session(engine):
    with Session(engine) as session:
        yield session


@pytest.mark.parametrize(
    ("blocks", "after"),
    [
        (["s.add(Row(x=2))\ns.commit()"], [1, 2]),
        (["s.get(Row, 1).x += 10\ns.commit()"], [11]),
        (["s.delete(s.get(Row, 1))\ns.commit()"], []),
        (["s.add(Row(x=2))", "s.commit()"], [1, 2]),
    ],
)
def test_an_approved_commit_is_made_once(engine, session, blocks, after):
    run = go({"s": session, "Row": Row}, *blocks)
    assert (run.status, rows(engine)) == ("waiting", [1])
    assert (run.approve().finish().status, rows(engine)) == ("done", after)
    assert session.query(Row).count() == len(after)


@pytest.mark.parametrize("is_flushed", [False, True])
@pytest.mark.parametrize("code", ["s.commit()", "s.rollback()", "s.close()", "s.add(Row(x=3))\ns.flush()"])
def test_the_users_changes_outlive_a_stop(engine, session, is_flushed, code):
    session.add(Row(x=2))
    if is_flushed:
        session.flush()
    assert "your open transaction" in go({"s": session, "Row": Row}, code).pending.risk.reason
    session.commit()
    assert rows(engine) == [1, 2]


def test_a_failed_block_keeps_the_users_changes_that_its_query_flushed():
    with Session(engine := connect("sqlalchemy", "d.db")) as session:
        session.add(Row(x=2))
        go({"s": session, "Row": Row}, "print(s.query(Row).count())\nnope").approve().finish()
        session.commit()
    assert rows(engine) == [1, 2]


def test_a_failed_block_takes_its_own_objects_out():
    with Session(engine := connect("sqlalchemy", "d.db")) as session:
        go({"s": session, "Row": Row}, "s.add(Row(x=2))\ns.flush()\ns.add(Row(x=3))\nnope")
        session.commit()
    assert rows(engine) == [1]


@pytest.mark.parametrize("code", ["c.commit()", "c.rollback()", "c.close()"])
def test_the_users_core_transaction_outlives_a_stop(engine, code):
    with engine.connect() as connection:
        connection.exec_driver_sql("INSERT INTO t VALUES (2)")
        assert "your open transaction" in go({"c": connection}, code).pending.risk.reason
        connection.commit()
    assert rows(engine) == [1, 2]
