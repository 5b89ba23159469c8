// What the stacks show to be called from each instruction. For a call through a register, nothing else tells.

/** @import { Selection } from './profile.js' */

/**
 * Returns, for each row that has any, its callees with their weights.
 * @param {Selection} selection
 * @param {[number, number][]} pairs a frame and its row
 */
export function calleesByRow({ profile, weights }, pairs) {
  const { tree, data: { tiers } } = profile;
  const { owner, caller } = weights.lens;
  const rowOf = new Map(pairs);
  /** @param {number} call */
  const inKernel = (call) => tiers[profile.tierOf(call)].shade === 'kernel';
  /** @type {Map<number, Map<number, number>>} */
  const byRow = new Map();
  for (let call = 0; call < tree.size; call = weights.total[call] > 0 ? call + 1 : tree.end[call]) {
    const above = caller[call];
    const row = rowOf.get(tree.item[above]);
    if (row === undefined || owner[call] !== call || weights.total[call] === 0) continue;
    const inlined = tree.item[call] === tree.item[above] + 1 && rowOf.get(tree.item[call]) === row;
    const interrupt = inKernel(call) && !inKernel(above);
    if (inlined || interrupt) continue;
    const callees = byRow.get(row) ?? new Map();
    callees.set(tree.fn[call], (callees.get(tree.fn[call]) ?? 0) + weights.total[call]);
    byRow.set(row, callees);
  }
  return byRow;
}
