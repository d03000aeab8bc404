// Leaves only versions and checksums in the lock file, with no address, so that it works with any registry.

import { readFileSync, writeFileSync } from "node:fs";

const ADDRESSES = ["resolved", "funding", "deprecated"];
const lock = JSON.parse(readFileSync("package-lock.json", "utf8"));
for (const entry of Object.values(lock.packages)) for (const key of ADDRESSES) delete entry[key];
writeFileSync("package-lock.json", `${JSON.stringify(lock, null, 2)}\n`);
