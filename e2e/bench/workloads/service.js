// A service that is busy for argv[2] percent of the time, and never stops compiling.
'use strict';

const load = Number(process.argv[2]) / 100;
const handlers = [];
let made = 0;

function newHandler() {
  made++;
  return new Function(`return function handler${made}(order) {
    let sum = 0;
    for (let x = 0; x < 20000; x++) sum = sum + Math.imul(x ^ order.id, ${made}) | 0;
    return JSON.stringify({ ...order, sum });
  }`)();
}

function serve() {
  const start = process.cpuUsage();
  handlers[made % 20] = newHandler();
  let used = 0;
  for (let id = 0; used < 20; id++) {
    handlers[id % handlers.length]({ id, items: ['a', 'b'] });
    const { user, system } = process.cpuUsage(start);
    used = (user + system) / 1000;
  }
  if (load < 1) setTimeout(serve, used / load - used);
  else setImmediate(serve);
}

handlers.push(newHandler());
serve();
