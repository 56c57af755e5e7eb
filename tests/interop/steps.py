"""Random writes. Each changes the model, and says how an engine makes the same change."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
from deltalake import DeltaTable, Schema, write_deltalake

from tests.interop.values import ALL_TYPES, PRIMITIVES, draw, literal, sql_type


@dataclass(frozen=True)
class Write:
    sql: str
    with_deltalake: Callable[[Path], object] | None = None
    # What mlv must report, where the statement counts rows.
    counts: dict[str, int] | None = None


def insert(model, _is_portable):
    rows = model.new_rows()
    model.rows = model.rows + rows
    return Write(f"INSERT INTO t {model.query(rows)}", lambda at: write_deltalake(at, model.table(rows), mode="append"))


def overwrite(model, _is_portable):
    model.rows = model.new_rows()
    sql = f"INSERT OVERWRITE t {model.query(model.rows)}"
    return Write(sql, lambda at: write_deltalake(at, model.table(), mode="overwrite"))


def overwrite_partition(model, _is_portable):
    key = model.rng.choice(model.keys)
    rows = model.new_rows(k=key)
    model.rows = [row for row in model.rows if row["k"] != key] + rows
    spelt = "NULL" if key is None else "'" + str(key).replace("'", "\\'") + "'"
    return Write(f"INSERT OVERWRITE t PARTITION (k = {spelt}) {model.query(rows, without='k')}")


def overwrite_dynamically(model, _is_portable):
    rows = [model.new_row(), model.new_row()]
    keys = [row["k"] for row in rows]
    model.rows = [row for row in model.rows if row["k"] not in keys] + rows
    return Write(f"SET spark.sql.sources.partitionOverwriteMode=dynamic; INSERT OVERWRITE t {model.query(rows)}")


def replace_where(model, _is_portable):
    least = model.rng.randrange(2, 6)
    rows, where = model.new_rows(n=least), f"n >= {least}"
    model.rows = [row for row in model.rows if row["n"] is None or row["n"] < least] + rows
    return Write(
        f"INSERT INTO t REPLACE WHERE {where} {model.query(rows)}",
        lambda at: write_deltalake(at, model.table(rows), mode="overwrite", predicate=where),
    )


def delete(model, is_portable):
    condition = model.condition(is_portable)
    counts = {"num_affected_rows": sum(map(condition.holds, model.rows))}
    model.rows = [row for row in model.rows if not condition.holds(row)]
    return Write(f"DELETE FROM t WHERE {condition.sql}", lambda at: DeltaTable(at).delete(condition.sql), counts)


def update(model, is_portable):
    condition = model.condition(is_portable)
    source = model.new_row()
    targets = [] if is_portable else model.rng.sample(model.free_fields(), 3)
    if not is_portable and model.rng.random() < 0.5:
        targets.append(model.schema.field("k"))

    def updated(row):
        return row | {field.name: source[field.name] for field in targets} | {"n": ((row["n"] or 0) + 1) % 6}

    counts = {"num_affected_rows": sum(map(condition.holds, model.rows))}
    model.rows = [updated(row) if condition.holds(row) else row for row in model.rows]
    next_n = "(coalesce(n, 0) + 1) % 6"
    assignments = "".join(f", `{field.name}` = {literal(source[field.name], field.type)}" for field in targets)
    return Write(
        f"UPDATE t SET n = {next_n}{assignments} WHERE {condition.sql}",
        lambda at: DeltaTable(at).update({"n": next_n}, predicate=condition.sql),
        counts,
    )


# Each clause in SQL, and as a method of deltalake's merger with its arguments.
MERGE_CLAUSES = {
    "delete": ("WHEN MATCHED AND s.n < 2 THEN DELETE", "when_matched_delete", ["s.n < 2"]),
    "update": ("WHEN MATCHED THEN UPDATE SET *", "when_matched_update_all", []),
    "insert": ("WHEN NOT MATCHED THEN INSERT *", "when_not_matched_insert_all", []),
    "expire": ("WHEN NOT MATCHED BY SOURCE AND t.n = 3 THEN DELETE", "when_not_matched_by_source_delete", ["t.n = 3"]),
    "mark": (
        "WHEN NOT MATCHED BY SOURCE AND t.n IS NULL THEN UPDATE SET n = 3",
        "when_not_matched_by_source_update",
        [{"n": "3"}, "t.n IS NULL"],
    ),
}


def merge(model, _is_portable):
    chosen = model.rng.sample(list(MERGE_CLAUSES), model.rng.randint(1, len(MERGE_CLAUSES)))
    clauses = [clause for name, clause in MERGE_CLAUSES.items() if name in chosen]
    matched = model.rng.sample(model.rows, min(4, len(model.rows)))
    source = {row["id"]: model.new_row(id=row["id"]) for row in matched}
    unmatched = [model.new_row(), model.new_row()]

    def fate(row):
        if (new := source.get(row["id"])) is None:
            if "expire" in chosen and row["n"] == 3:
                return None
            return row | {"n": 3} if "mark" in chosen and row["n"] is None else row
        if "delete" in chosen and new["n"] in (0, 1):
            return None
        return new if "update" in chosen else row

    fates, inserted = [fate(row) for row in model.rows], unmatched if "insert" in chosen else []
    counts = {
        "num_updated_rows": sum(new is not None and new is not old for old, new in zip(model.rows, fates, strict=True)),
        "num_deleted_rows": fates.count(None),
        "num_inserted_rows": len(inserted),
    }
    model.rows = [row for row in fates if row is not None] + inserted
    source_rows = [*source.values(), *unmatched]

    def with_deltalake(at):
        merger = DeltaTable(at).merge(model.table(source_rows), "t.id = s.id", source_alias="s", target_alias="t")
        for _, method, arguments in clauses:
            merger = getattr(merger, method)(*arguments)
        merger.execute()

    sql = f"MERGE INTO t USING ({model.query(source_rows)}) s ON t.id = s.id {' '.join(sql for sql, _, _ in clauses)}"
    return Write(sql, with_deltalake, counts | {"num_affected_rows": sum(counts.values())})


def truncate(model, _is_portable):
    model.rows = []
    return Write("TRUNCATE TABLE t", lambda at: DeltaTable(at).delete())


def restore(model, is_portable):
    earlier = list(model.versions)[:-1]
    if is_portable:
        earlier = [version for version in earlier if model.versions[version][0] == model.schema]
    if not earlier:
        return insert(model, is_portable)
    version = model.rng.choice(earlier[-5:])
    model.schema, model.rows = model.versions[version]
    return Write(f"RESTORE TABLE t TO VERSION AS OF {version}", lambda at: DeltaTable(at).restore(version))


def add_column(model, _is_portable):
    field = pa.field(f"c{next(model.serial)}", model.rng.choice(ALL_TYPES))
    model.schema, model.rows = model.schema.append(field), [row | {field.name: None} for row in model.rows]
    return Write(
        f"ALTER TABLE t ADD COLUMN {field.name} {sql_type(field.type)}",
        lambda at: DeltaTable(at).alter.add_columns(Schema.from_arrow(pa.schema([field])).fields),
    )


def rename_column(model, _is_portable):
    old, new = model.rng.choice(model.free_fields()).name, f"new name ({next(model.serial)})"
    model.schema = pa.schema(renamed_fields(model.schema, old, new))
    model.rows = [renamed(row, old, new) for row in model.rows]
    return Write(f"ALTER TABLE t RENAME COLUMN `{old}` TO `{new}`")


def drop_column(model, _is_portable):
    """Half the time the name comes back, and the old values must not."""
    field = model.rng.choice([field for field in model.free_fields() if not pa.types.is_struct(field.type)])
    model.schema = model.schema.remove(model.schema.get_field_index(field.name))
    sql = f"ALTER TABLE t DROP COLUMN `{field.name}`"
    if model.rng.random() < 0.5:
        model.schema = model.schema.append(field)
        sql += f"; ALTER TABLE t ADD COLUMN `{field.name}` {sql_type(field.type)}"
    model.rows = [row | {field.name: None} for row in model.rows]
    return Write(sql)


def add_nested_column(model, _is_portable):
    parent, field = a_struct(model), pa.field(f"f{next(model.serial)}", model.rng.choice(list(PRIMITIVES)))
    change_struct(model, parent, [*parent.type, field], lambda value: value | {field.name: None})
    return Write(f"ALTER TABLE t ADD COLUMN `{parent.name}`.{field.name} {sql_type(field.type)}")


def rename_nested_column(model, _is_portable):
    parent = a_struct(model)
    old, new = model.rng.choice(list(parent.type)).name, f"f{next(model.serial)}"
    change_struct(model, parent, renamed_fields(parent.type, old, new), lambda value: renamed(value, old, new))
    return Write(f"ALTER TABLE t RENAME COLUMN `{parent.name}`.`{old}` TO {new}")


def update_nested_column(model, is_portable):
    parent, condition = a_struct(model), model.condition(is_portable)
    field = model.rng.choice(list(parent.type))
    value, blank = draw(model.rng, field.type), dict.fromkeys(parent.type.names)
    model.rows = [
        row | {parent.name: (row[parent.name] or blank) | {field.name: value}} if condition.holds(row) else row
        for row in model.rows
    ]
    return Write(f"UPDATE t SET `{parent.name}`.`{field.name}` = {literal(value, field.type)} WHERE {condition.sql}")


def a_struct(model):
    return next(field for field in model.schema if pa.types.is_struct(field.type))


def change_struct(model, parent, fields, change):
    model.schema = model.schema.set(model.schema.get_field_index(parent.name), parent.with_type(pa.struct(fields)))
    model.rows = [row | {parent.name: row[parent.name] and change(row[parent.name])} for row in model.rows]


def renamed_fields(fields, old, new):
    return [field.with_name(new) if field.name == old else field for field in fields]


def renamed(values, old, new):
    return {new if name == old else name: value for name, value in values.items()}


PORTABLE_STEPS = [insert, overwrite, replace_where, delete, update, merge, truncate, restore, add_column]


def steps_for_mlv(model):
    partitioned = [overwrite_partition, overwrite_dynamically] if model.is_partitioned else []
    mapped = [rename_column, drop_column, rename_nested_column] if model.maps_columns else []
    return [*PORTABLE_STEPS, add_nested_column, update_nested_column, *partitioned, *mapped]
