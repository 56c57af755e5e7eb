import { Lakehouse } from "mlv";

const lake = await Lakehouse.open({ storage: "disk" });
await lake.sql(42);
(await lake.sql("SELECT 1")).rows;
