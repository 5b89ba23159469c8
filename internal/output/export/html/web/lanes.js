// The sets of threads that can be picked: processes, pools of threads with like names, and single threads.

import { count } from './format.js';

/** @import { Profile, Selection } from './profile.js' */

/**
 * @typedef {object} Lane
 * @property {'process' | 'pool' | 'thread'} kind
 * @property {string} name
 * @property {number[]} threads ascending
 * @property {Lane[]} parts the busiest first
 */

/**
 * @param {Lane} lane
 * @param {Float64Array} weights by thread
 */
export function laneWeight({ threads }, weights) {
  return threads.reduce((sum, thread) => sum + weights[thread], 0);
}

/**
 * Returns the processes, the busiest first. They have the threads of every event, so that a choice fits all events.
 * @param {Profile} profile
 * @param {number} event
 * @returns {Lane[]}
 */
export function lanesOf(profile, event) {
  const { processes, threads, samples } = profile.data;
  const weights = profile.byThread({ event, from: 0, to: profile.end });
  /** @type {(kind: Lane['kind'], name: string, parts: Lane[]) => Lane} */
  const gather = (kind, name, parts) => ({
    kind, name, threads: parts.flatMap((part) => part.threads).sort((a, b) => a - b),
    parts: parts.sort((a, b) => laneWeight(b, weights) - laneWeight(a, weights)),
  });
  /** @type {Map<string, Lane[]>[]} */
  const pools = processes.map(() => new Map());
  for (const i of new Set(samples.thread)) {
    const { process, name, tid } = threads[i];
    // A main thread lends its name to threads that do other work.
    const key = tid === processes[process].pid ? '' : name.replace(/\d+$/, '*');
    const members = pools[process].get(key) ?? [];
    members.push({ kind: 'thread', name: `${name} ${tid}`, threads: [i], parts: [] });
    pools[process].set(key, members);
  }
  const all = processes.map(({ name, pid }, i) => gather('process', `${name} (pid ${pid})`, [...pools[i]].map(([key, members]) =>
    (members.length > 1 ? gather('pool', `${key} ×${count(members.length)}`, members) : members[0]))));
  return gather('process', '', all.filter((lane) => lane.threads.length > 0)).parts;
}

/**
 * Returns each lane, followed by all within it.
 * @param {Lane[]} lanes
 * @returns {Lane[]}
 */
export function flatLanes(lanes) {
  return lanes.flatMap((lane) => [lane, ...flatLanes(lane.parts)]);
}

/**
 * @param {Lane} lane
 * @param {number[] | null} threads
 */
export function isLane(lane, threads) {
  return lane.threads.length === threads?.length && lane.threads.every((thread, i) => thread === threads[i]);
}

/**
 * Names the selected threads.
 * @param {Selection} selection
 */
export function choiceName({ profile, filter: { event, threads } }) {
  if (!threads) return 'All threads';
  return flatLanes(profile.lanes(event)).find((lane) => isLane(lane, threads))?.name ?? `${count(threads.length)} threads`;
}
