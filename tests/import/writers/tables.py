"""Saves the same rows in the current folder, in each way that pandas, pyarrow, datasets and openpyxl offer."""

import datetime
import decimal
import json
from pathlib import Path

import datasets
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
from msoffcrypto.format.ooxml import OOXMLFile

TEXTS = ["plain", 'with "quotes", and a comma', "two\nlines", "café 😀 答案", "007", " spaced ", "a\tb <c> &amp;"]


def same_rows() -> None:
    """Rows without ids, so that their order matters too."""
    rows = [
        {
            "question": f"Q{n}: {TEXTS[n % 7]}",
            "answer": TEXTS[n % 5],
            "completion": TEXTS[n % 7],
            "part": f"p {n // 20}",
        }
        for n in range(60)
    ]
    Path("same").mkdir()
    frame, table, dataset = pd.DataFrame(rows), pa.Table.from_pylist(rows), datasets.Dataset.from_list(rows)
    frame.to_json("same/pandas.jsonl", orient="records", lines=True)
    frame.to_csv("same/pandas.csv", index=False)
    frame.to_csv("same/indexed.csv")
    frame.to_excel("same/pandas.xlsx", index=False)
    frame.to_excel("same/indexed.xlsx")
    frame.to_excel("same/offset.xlsx", index=False, startrow=3, startcol=2)
    frame.to_feather("same/pandas.feather")
    frame.astype("category").to_feather("same/categories.feather", compression="zstd")
    frame.astype("category").to_parquet("same/categories.parquet")
    frame.to_parquet("same/partitioned", partition_cols=["part"])
    for codec in ["none", "snappy", "gzip", "zstd", "lz4"]:
        pq.write_table(table, f"same/{codec}.parquet", compression=codec, row_group_size=25)
    pq.write_table(table, "same/pages2.parquet", data_page_version="2.0", use_dictionary=False)
    with pa.ipc.new_stream("same/stream.arrow", table.schema) as stream:
        stream.write_table(table, max_chunksize=7)
    Path("same/shards").mkdir()
    for shard in range(12):
        pq.write_table(table.slice(shard * 5, 5), f"same/shards/part-{shard}.parquet")
    Path("same/shards/_SUCCESS").touch()
    dataset.to_parquet("same/datasets.parquet")
    dataset.to_csv("same/datasets.csv")
    dataset.to_json("same/datasets.json")
    dataset.save_to_disk("same/saved", num_shards=3)
    datasets.DatasetDict({"test": dataset}).save_to_disk("same/one-split")
    datasets.DatasetDict({"train": dataset, "test": dataset}).save_to_disk("two-splits")

    book = openpyxl.Workbook()
    book.active.append(["Notes about this run"])
    sheet = book.create_sheet("Results")
    for row in [["Results of June"], [], list(rows[0]), *(list(row.values()) for row in rows), [], ["Total", 60]]:
        sheet.append(row)
    book.save("same/openpyxl.xlsx")
    with open("same/pandas.xlsx", "rb") as plain, open("locked.xlsx", "wb") as locked:
        OOXMLFile(plain).encrypt("secret", locked)
    pq.write_table(table, "brotli.parquet", compression="brotli")


def nested_rows() -> None:
    Path("nested").mkdir()
    rows = [
        {
            "id": n,
            "input": [{"role": "user", "content": TEXTS[n]}],
            "target": {"text": TEXTS[:n], "weights": [[0.1, 1e300], []], "big": 2**60 + n},
            "output": None if n == 3 else n / 3,
            "ok": n % 2 == 0,
        }
        for n in range(5)
    ]
    Path("nested/rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    pd.DataFrame(rows).to_parquet("nested/pandas.parquet")
    pyarrow.feather.write_feather(pa.Table.from_pylist(rows), "nested/rows.feather")
    datasets.Dataset.from_list(rows).save_to_disk("nested/saved")
    pd.read_parquet("nested/pandas.parquet")[["id", "input", "output"]].to_csv("reprs.csv", index=False)


def indexed_rows() -> None:
    """pandas saves an even index as metadata, and merges the cells of a repeated one."""
    Path("indexed").mkdir()
    frame = pd.DataFrame({"target": TEXTS, "output": TEXTS[::-1]}, index=pd.RangeIndex(1, 14, 2, name="id"))
    frame.to_csv("indexed/rows.csv")
    frame.to_parquet("indexed/rows.parquet")
    frame.to_feather("indexed/rows.feather")
    pq.write_table(pa.Table.from_pandas(frame).slice(5), "slice.parquet")
    Path("reps").mkdir()
    index = pd.MultiIndex.from_product([["a", "b"], [0, 1, 2]], names=["id", "rep"])
    reps = pd.DataFrame({"target": "plain", "output": TEXTS[:6]}, index=index)
    reps.to_csv("reps/rows.csv")
    reps.to_excel("reps/rows.xlsx")
    reps.to_parquet("reps/rows.parquet")


def typed_values() -> None:
    moment = datetime.datetime(2024, 2, 1, 13, 5, 9)
    columns = {
        "date": pa.array([moment.date()]),
        "time": pa.array([moment.time()]),
        "naive": pa.array([moment]),
        "zoned": pa.array([moment], pa.timestamp("ms", "UTC")),
        "took": pa.array([datetime.timedelta(milliseconds=1500)]),
        "price": pa.array([decimal.Decimal("1.50")]),
        "single": pa.array([0.1], pa.float32()),
        "pair": pa.array([[1, 2]], pa.list_(pa.int8(), 2)),
        "counts": pa.array([[(1, "a")]], pa.map_(pa.int32(), pa.string())),
        "bytes": pa.array([b"\xff\x00"]),
        "nothing": pa.array([None]),
        "output": pa.array(["x"], pa.large_string()),
    }
    pyarrow.feather.write_feather(pa.table(columns), "typed.feather")
    pq.write_table(pa.table(columns), "typed.parquet")

    book = openpyxl.Workbook()
    book.active.append(["id", "output"])
    cells = [(7, "General"), (0.1 + 0.2, "General"), (2.5, "0.00"), (0.125, "0.0%"), (7, "000"), (1234.5, "$#,##0.00")]
    cells += [(moment.date(), "yyyy-mm-dd"), (moment, "dd/mm/yyyy"), (moment, "mm-dd-yy"), (moment.time(), "h:mm")]
    cells += [(True, "General"), (123456789012345, "General"), (0.75, "# ?/?"), (None, "0.00")]
    for number, (value, number_format) in enumerate(cells, 10):
        book.active.append([number, value])
        book.active.cell(book.active.max_row, 2).number_format = number_format
    book.save("shown.xlsx")
    book.active.append([99, "=1+1"])
    book.save("formula.xlsx")


if __name__ == "__main__":
    same_rows()
    nested_rows()
    indexed_rows()
    typed_values()
