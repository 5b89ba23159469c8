// Prices orders for argv[2] milliseconds. Halfway, orders of a new shape arrive, which costs
// the optimized code its assumptions. With argv[3] "slow", checksums take three rounds.
'use strict';

const rounds = process.argv[3] === 'slow' ? 3 : 1;

function makeOrder(id, discounted) {
  const items = [];
  for (let i = 0; i < 8 + id % 24; i++) {
    const price = 100 + (id * 31 + i * 17) % 900;
    items.push(discounted ? { sale: true, price: price * 0.9, count: 2 } : { price, count: 1 + i % 4 });
  }
  return { id, customer: `customer-${id % 97}`, items };
}

function totalPrice(order) {
  let total = 0;
  for (const item of order.items) {
    total += item.price * item.count;
  }
  return total;
}

function checksum(text) {
  let hash = 0;
  for (let round = 0; round < rounds; round++) {
    for (let i = 0; i < text.length; i++) {
      hash = (Math.imul(hash, 31) + text.charCodeAt(i)) | 0;
    }
  }
  return hash;
}

function sortItems(order) {
  order.items.sort(function byPrice(a, b) {
    return a.price - b.price;
  });
}

function renderInvoice(order) {
  const lines = order.items.map(function renderLine(item) {
    return `${item.count} x ${item.price}`.padEnd(120, '.');
  });
  return `${order.customer}\n${lines.join('\n')}\n${totalPrice(order)}`;
}

function handleOrder(id, discounted) {
  const order = makeOrder(id, discounted);
  sortItems(order);
  return checksum(renderInvoice(order));
}

function main(milliseconds) {
  const start = Date.now();
  let sum = 0;
  for (let id = 0, elapsed = 0; elapsed < milliseconds; id++, elapsed = Date.now() - start) {
    sum ^= handleOrder(id, elapsed > milliseconds / 2);
  }
  return sum;
}

main(Number(process.argv[2] ?? 1000));
