"""How many ordinary blocks of analysis wait for approval under default settings.

python -m benchmarks.approvals
"""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import sqlalchemy as sa

import agentkernel as ak

PLOT = "import matplotlib.pyplot as plt\n"
FORMULA = "import statsmodels.formula.api as smf\n"
BLOCKS = [
    # pandas
    "print(df.describe())",
    "by_city = df.groupby('city').sales.agg(['mean', 'sum'])\nprint(by_city)",
    "df['margin'] = df.sales - df.price",
    "df.dropna(inplace=True)\ndf.sort_values('day', inplace=True)",
    "wide = df.pivot_table(index='city', columns=df.day.dt.month, values='sales')",
    "raw = pd.read_csv('sales.csv', parse_dates=['day'])\nprint(raw.merge(df, on='day').shape)",
    "weekly = df.set_index('day').sales.resample('W').sum().rolling(2).mean()",
    "total = 0\nfor chunk in pd.read_csv('sales.csv', chunksize=10):\n    total += chunk.sales.sum()",
    "df = df.rename(columns=str.upper).drop(columns='PRICE')",
    "from pathlib import Path\nparts = pd.concat(pd.read_csv(p) for p in Path('.').glob('*.csv'))",
    # Polars
    "print(table.group_by('city').agg(pl.col('sales').mean()))",
    "big = pl.scan_csv('sales.csv').filter(pl.col('sales') > 50).collect()",
    "table = table.with_columns((pl.col('sales') / pl.col('price')).alias('units'))",
    "print(table.sql('select city, count(*) from self group by city'))",
    "text = table.head().write_csv()\nprint(text)",
    # Plots
    PLOT + "df.plot(x='day', y='sales')\nplt.show()",
    PLOT + "fig, ax = plt.subplots()\nax.hist(df.sales)\nfig.savefig('hist.png')",
    PLOT + "for city, rows in df.groupby('city'):\n    rows.plot(y='sales')\n    plt.savefig(f'{city}.svg')",
    PLOT + "import io\nbuffer = io.BytesIO()\nplt.scatter(df.price, df.sales)\nplt.savefig(buffer)",
    # Statistics
    FORMULA + "fit = smf.ols('sales ~ price + C(city)', df).fit()\nprint(fit.summary())",
    FORMULA + "fit = smf.ols('sales ~ price', df).fit()\nfit.save('fit.pickle')",
    "from statsmodels.tsa.stattools import acf\nprint(acf(df.sales, nlags=3))",
    "from scipy import stats\nprint(stats.f_oneway(*[rows.sales for _, rows in df.groupby('city')]))",
    "rng = np.random.default_rng(0)\nmeans = [rng.choice(df.sales, 60).mean() for _ in range(100)]",
    # Reading databases
    "print(pd.read_sql('select city, sum(sales) from sales group by city', conn))",
    "for (name,) in conn.execute('select name from sqlite_master').fetchall():\n"
    "    print(conn.execute(f'select count(*) from {name}').fetchone())",
    "cursor = conn.cursor()\ncursor.execute('pragma table_info(sales)')\nprint(cursor.fetchall())",
    "import sqlite3\nwith sqlite3.connect('shop.db') as db:\n"
    "    rows = pd.read_sql('select * from sales', db)",
    "print(duck.sql('select city, avg(sales) from sales group by all').df())",
    "query = 'with t as (select * from sales where sales > {}) select count(*) from t'\n"
    "print(duck.execute(query.format(50)).fetchall())",
    "import duckdb\nprint(duckdb.sql(\"summarize select * from 'sales.csv'\"))",
    "print(pd.read_sql_table('sales', engine).shape)",
    "with engine.connect() as c:\n    print(c.execute(sa.text('select max(sales) from sales')).scalar())",
    "sales = sa.Table('sales', sa.MetaData(), autoload_with=engine)\n"
    "with engine.begin() as c:\n    print(c.execute(sa.select(sales).limit(3)).all())",
    # Writing in memory
    "import sqlite3\ndb = sqlite3.connect(':memory:')\ndf.to_sql('t', db)\ndb.execute('delete from t')",
    "memory.execute('create table notes(text)')\nmemory.execute(\"insert into notes values ('a')\")",
    "import duckdb\ndb = duckdb.connect()\ndb.execute('create table t as select * from range(5)')",
    "scratch = sa.create_engine('sqlite://')\ndf.to_sql('t', scratch)\n"
    "print(pd.read_sql('t', scratch).shape)",
    "conn.execute('create temp table top as select * from sales where sales > 50')",
    "import io\nbuffer = io.BytesIO()\ntable.write_parquet(buffer)\nprint(buffer.tell())",
    # Saving in the workspace
    "df.to_csv('sales.csv', index=False)",
    "import os\nos.makedirs('out', exist_ok=True)\ndf.to_excel(os.path.join('out', 'sales.xlsx'))",
    "df.to_parquet('by_city', partition_cols=['city'])",
    "for (city,), rows in table.group_by('city'):\n    rows.write_parquet(f'{city}.parquet')",
    "table.lazy().filter(pl.col('sales') > 50).sink_csv('big.csv')",
    "import json\nwith open('summary.json', 'w') as file:\n    json.dump({'rows': len(df)}, file)",
    "np.save('sales', df.sales.to_numpy())",
    "import pyarrow as pa, pyarrow.csv\nfor city, rows in df.groupby('city'):\n"
    "    pa.csv.write_csv(pa.table(rows), city + '.csv')",
    "duck.execute(\"copy (select * from sales) to 'export.parquet'\")",
    "import shutil\nshutil.copy('sales.csv', 'backup.csv')\n!wc -l backup.csv",
]


def blocks_that_ask() -> list[str]:
    """Run each of `BLOCKS` through a default team, in a new workspace, and return those that waited."""
    return [code for code in BLOCKS if _asks(code)]


def _asks(code: str) -> bool:
    rng = np.random.default_rng(0)
    df = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=60), "city": ["Oslo", "Lima", "Pune"] * 20})
    df = df.assign(sales=rng.uniform(0, 100, 60), price=rng.uniform(1, 9, 60))
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(sqlite3.connect(Path(folder, "shop.db"))) as conn,
        closing(sqlite3.connect(":memory:")) as memory,
        duckdb.connect(Path(folder, "shop.duckdb")) as duck,
    ):
        df.to_csv(Path(folder, "sales.csv"), index=False)
        df.to_sql("sales", conn, index=False)
        duck.execute("create table sales as select * from read_csv(?)", [str(Path(folder, "sales.csv"))])
        engine = sa.create_engine(f"sqlite:///{folder}/shop.db")
        namespace = {"np": np, "pd": pd, "pl": pl, "sa": sa, "df": df, "table": pl.from_pandas(df)}
        namespace |= {"conn": conn, "memory": memory, "duck": duck, "engine": engine}
        run = _team(code).start("Analyse the sales.", namespace=namespace, workspace=folder).finish()
        engine.dispose()
        if run.status != "waiting" and (failed := [step.content for step in run if not step.ok]):
            raise RuntimeError(f"This block failed, so it measures nothing:\n{code}\n{failed[0]}")
        return run.status == "waiting"


def _team(code: str) -> ak.Team:
    progress = {"reason": "It ran.", "done": True, "looping": False, "progressing": True}
    replies = {
        "plan": {"facts": [], "plan": [{"agent": "Coder", "goal": "Analyse the sales."}]},
        "code": f"```python\n{code}\n```",
        "progress": progress | {"next_agent": "Coder", "instruction": ""},
        "answer": "It ran.",
    }
    return ak.Team(ak.Scripted(lambda request: replies[request.purpose]))


if __name__ == "__main__":
    asked = blocks_that_ask()
    print(f"{len(asked)} of {len(BLOCKS)} blocks asked.", *asked, sep="\n\n")
