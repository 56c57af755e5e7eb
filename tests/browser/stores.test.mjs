// The contract between the engine and its host, checked inside the worker for each store.
/* global host, importFromSite, lake */

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { openLake, secondTab, STORAGES, SUITE, useSite } from "./fixture.mjs";

const newTab = useSite({ scriptedEngine: true });

const write = (worker, path, text, onlyIfAbsent = false) =>
  worker.evaluate(
    ([path, text, onlyIfAbsent]) => host.write(path, new TextEncoder().encode(text), onlyIfAbsent),
    [path, text, onlyIfAbsent],
  );

const read = (worker, path) =>
  worker.evaluate(async (path) => {
    const bytes = await host.read(path, 0, Number.MAX_SAFE_INTEGER);
    return bytes && new TextDecoder().decode(bytes);
  }, path);

const pathsOf = (files) => files.map((file) => file.path).sort();
const list = async (worker, prefix) => pathsOf(await worker.evaluate((prefix) => host.list(prefix), prefix));

async function listFolder(worker, prefix) {
  const { folders, files } = await worker.evaluate((prefix) => host.listFolder(prefix), prefix);
  return { folders: folders.sort(), files: pathsOf(files) };
}

const takesLease = (worker, name) => worker.evaluate(async (name) => (await host.tryLock(name)) !== undefined, name);

/** Races five writers for each of 20 commits, and resolves with the winners' paths and contents. */
const raceForCommits = (worker, team) =>
  worker.evaluate(async (team) => {
    const attempts = Array.from({ length: 100 }, async (_, index) => {
      const [path, text] = [`log/${Math.floor(index / 5)}`, `${team} ${index}`];
      return (await host.write(path, new TextEncoder().encode(text), true)) ? [{ path, text }] : [];
    });
    return (await Promise.all(attempts)).flat();
  }, team);

async function assertOneWinnerEach(worker, winners) {
  assert.equal(winners.length, 20);
  assert.deepEqual(pathsOf(winners), await list(worker, "log/"));
  for (const { path, text } of winners) assert.equal(await read(worker, path), text);
}

for (const storage of STORAGES) {
  describe(`the ${storage} store`, SUITE, () => {
    const open = async (t) => openLake(await newTab(t), { storage });

    test("writes, overwrites and removes", async (t) => {
      const worker = await open(t);
      const started = Date.now();
      assert.equal(await write(worker, "a/b", "x".repeat(100_000)), true);
      assert.equal(await write(worker, "a/b", "new"), true);
      assert.equal(await write(worker, "a/b", "refused", true), false);
      assert.equal(await read(worker, "a/b"), "new");
      const { modified, ...info } = await worker.evaluate(() => host.head("a/b"));
      assert.deepEqual(info, { path: "a/b", size: 3 });
      assert.ok(modified >= started - 1 && modified <= Date.now() + 1);

      await worker.evaluate(() => host.apply([["a/b"], ["never/there"]]));
      assert.equal(await worker.evaluate(() => host.head("a/b")), undefined);
      assert.equal(await read(worker, "a/b"), undefined);
      assert.equal(await write(worker, "a/b", "", true), true);
      assert.equal(await read(worker, "a/b"), "");
    });

    test("applies a batch of writes and removals, with the times that it gives", async (t) => {
      const worker = await open(t);
      await write(worker, "gone/f", "old");
      await write(worker, "kept/f", "old");
      await worker.evaluate(async () => {
        const bytes = (text) => new TextEncoder().encode(text);
        await host.apply([]);
        await host.apply([
          ["gone/f"],
          ["never/there"],
          ["kept/f", bytes("-new-").subarray(1, 4), 1000],
          ["made/empty", bytes(""), 2000],
          ["made/large", bytes("x".repeat(100_000)), 4e12],
        ]);
      });
      const files = await worker.evaluate(() => host.list(""));
      assert.deepEqual(
        files.sort((a, b) => a.modified - b.modified),
        [
          { path: "kept/f", size: 3, modified: 1000 },
          { path: "made/empty", size: 0, modified: 2000 },
          { path: "made/large", size: 100_000, modified: 4e12 },
        ],
      );
      assert.deepEqual([await read(worker, "kept/f"), await read(worker, "made/empty")], ["new", ""]);
      assert.deepEqual((await listFolder(worker, "")).folders, ["kept", "made"]);
    });

    test("gives a contested commit to exactly one writer", async (t) => {
      const worker = await open(t);
      await assertOneWinnerEach(worker, await raceForCommits(worker, "only"));
    });

    for (const size of [1000, 9_000_001]) {
      test(`reads ranges of ${size} bytes`, async (t) => {
        const worker = await open(t);
        const ranges = [
          [0, size],
          [1, size - 1],
          [size - 8, size],
          [size - 3, size + 50],
          [5, 5],
          [size + 1, size + 9],
        ];
        const found = await worker.evaluate(
          async ({ size, ranges }) => {
            const padded = new Uint8Array(size + 2).map((_, index) => (index - 1) % 251);
            await host.write("f", padded.subarray(1, -1), false);
            const reads = await Promise.all(ranges.map(([start, end]) => host.read("f", start, end)));
            return reads.map((bytes, at) => ({
              length: bytes.length,
              firstWrong: bytes.findIndex((byte, index) => byte !== (ranges[at][0] + index) % 251),
            }));
          },
          { size, ranges },
        );
        assert.deepEqual(
          found,
          [size, size - 2, 8, 3, 0, 0].map((length) => ({ length, firstWrong: -1 })),
        );
      });
    }

    test("lists by whole folder names, and forgets emptied folders", async (t) => {
      const worker = await open(t);
      const paths = ["T/a", "T/a-b/1", "T/a.txt", "T/a/1", "T/a/x/y/2", "T/a0/1", "T/ab/1", "top"];
      for (const path of paths) await write(worker, path, path);
      assert.deepEqual(await list(worker, ""), paths);
      assert.deepEqual(await list(worker, "T/a/"), ["T/a/1", "T/a/x/y/2"]);
      assert.deepEqual(await list(worker, "t/"), []);
      assert.deepEqual(await listFolder(worker, ""), { folders: ["T"], files: ["top"] });
      assert.deepEqual(await listFolder(worker, "T/"), {
        folders: ["T/a", "T/a-b", "T/a0", "T/ab"],
        files: ["T/a", "T/a.txt"],
      });
      assert.deepEqual(await listFolder(worker, "T/a/"), { folders: ["T/a/x"], files: ["T/a/1"] });
      assert.deepEqual(await listFolder(worker, "none/"), { folders: [], files: [] });

      await worker.evaluate(() => host.apply([["T/a/x/y/2"]]));
      assert.deepEqual(await listFolder(worker, "T/a/"), { folders: [], files: ["T/a/1"] });
    });

    test("keeps odd names as they are", async (t) => {
      const worker = await open(t);
      const names = [
        " ",
        "A",
        "a",
        "__proto__",
        "k=a%2Fb",
        "q?#*\\'",
        "\u00e9",
        "e\u0301",
        "😀",
        "\uffff\uffff",
      ].sort();
      for (const name of names) await write(worker, `F/${name}/${name}`, name);
      assert.deepEqual(
        (await listFolder(worker, "F/")).folders,
        names.map((name) => `F/${name}`),
      );
      assert.equal((await list(worker, "F/")).length, names.length);
      for (const name of names) {
        assert.deepEqual(await list(worker, `F/${name}/`), [`F/${name}/${name}`]);
        assert.equal(await read(worker, `F/${name}/${name}`), name);
      }
    });

    test("refuses a held lease, and grants it again straight after its release", async (t) => {
      const worker = await open(t);
      const rounds = await worker.evaluate(async () => {
        const rounds = [];
        for (let round = 0; round < 50; round++) {
          const release = await host.tryLock("run");
          rounds.push([typeof release, typeof (await host.tryLock("run"))]);
          release();
        }
        return rounds;
      });
      assert.deepEqual(rounds, Array(50).fill(["function", "undefined"]));
    });

    test("keeps lakes of different names apart", async (t) => {
      const page = await newTab(t);
      const first = await openLake(page, { storage, name: "one" });
      const second = await openLake(page, { storage, name: "two" });
      await write(first, "f", "1");
      assert.equal(await read(second, "f"), undefined);
      assert.deepEqual([await takesLease(first, "run"), await takesLease(second, "run")], [true, true]);
    });
  });
}

describe("a stored lake", SUITE, () => {
  async function openInTwoTabs(t) {
    const page = await newTab(t);
    const first = await openLake(page, { storage: "browser" });
    return { page, first, second: await openLake(await secondTab(page), { storage: "browser" }) };
  }

  test("gives a commit that two tabs contest to exactly one", async (t) => {
    const { first, second } = await openInTwoTabs(t);
    const winners = await Promise.all([raceForCommits(first, "first"), raceForCommits(second, "second")]);
    await assertOneWinnerEach(first, winners.flat());
  });

  test("shares leases between tabs, until the holder closes", async (t) => {
    const { page, first, second } = await openInTwoTabs(t);
    assert.deepEqual([await takesLease(first, "run"), await takesLease(second, "run")], [true, false]);
    await page.evaluate(() => lake.close());
    assert.equal(await takesLease(second, "run"), true);
  });

  test("can be deleted while it is open, and then says so", async (t) => {
    const { page, first, second } = await openInTwoTabs(t);
    await write(first, "f", "1");
    await page.evaluate(async () => (await importFromSite("mlv.js")).Lakehouse.delete("lake"));
    await assert.rejects(read(second, "f"), /The lake was deleted/);
    assert.deepEqual(await list(await openLake(page, { storage: "browser" }), ""), []);
  });

  test("says when the quota is used up, and keeps the old files, of a whole batch too", async (t) => {
    const page = await newTab(t);
    const devtools = await page.context().newCDPSession(page);
    await devtools.send("Storage.overrideQuotaForOrigin", { origin: new URL(page.url()).origin, quotaSize: 1_000_000 });
    const worker = await openLake(page, { storage: "browser" });
    await write(worker, "Files/f", "old");
    await assert.rejects(
      worker.evaluate(() => host.write("Files/f", new Uint8Array(5_000_000), false)),
      /browser storage is full, so Files\/f was not written/,
    );
    await assert.rejects(
      worker.evaluate(() =>
        host.apply([["Files/f"], ["Files/small", new Uint8Array(1), 0], ["Files/large", new Uint8Array(5_000_000), 0]]),
      ),
      /browser storage is full/,
    );
    assert.deepEqual(await list(worker, ""), ["Files/f"]);
    assert.equal(await read(worker, "Files/f"), "old");
  });
});
