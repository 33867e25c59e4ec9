// Gets one function optimized, and then waits with its perf files open.
import { runInThisContext } from "node:vm";

/** @param {number} n */
function hotLoop(n) {
  let total = 0;
  for (let i = 0; i < n; i++) total += Math.sqrt(i) + String(i).length;
  return total;
}

for (let round = 0; round < 300; round++) hotLoop(10000);
// The files are buffered: more code pushes the records above out.
for (let i = 0; i < 20000; i++) runInThisContext(`(() => ${i})()`);
console.log("ready");
setInterval(() => hotLoop(1), 1000);
