import { Lakehouse, type EngineEvent, type SqlDocument, type Value } from "mlv";

const text = async (file: string) => (await fetch(`/shop/${file}`)).text();
const lastRows = ({ resultSets }: SqlDocument): Value[][] => resultSets.at(-1)!.rows.map((row) => Object.values(row));

export async function revenue(change: string) {
  const lake = await Lakehouse.open({ storage: "memory" });
  for (const file of ["orders.csv", "customers.csv"]) await lake.putFile(`Files/shop/${file}`, await text(file));
  await lake.sql(await text("bronze.sql"));
  const before = lastRows(await lake.sql(await text("pipeline.sql")));

  const refreshed: string[] = [];
  const onEvent = (event: EngineEvent) => {
    if (event.type === "viewStarted") refreshed.push(event.view);
  };
  const after = lastRows(await lake.sql(change, { onEvent }));
  await lake.close();
  return { before, after, refreshed };
}
