// What the benchmark compares ward with. Prints the seconds that the step took.
// Usage: node plain.js PORT QUEUE multiply COUNT | intake CONNINFO | replay
'use strict';

const { Queue } = require('bullmq6');
const Redis = require('ioredis');
const { Client } = require('pg');

const BATCH = 1000;
const [port, name, step, argument] = process.argv.slice(2);
const connection = new Redis(Number(port), '127.0.0.1');
const queue = new Queue(name, { connection });

const steps = {
  // Copies the one job that a real worker failed, as if ten had failed in each millisecond.
  async multiply(count) {
    const job = await connection.hgetall(`bull:${name}:1`);
    for (let id = 2; id <= count; ) {
      const batch = connection.pipeline();
      for (; id <= count && batch.length < BATCH; id++) {
        const finishedOn = job.finishedOn - Math.floor((count - id) / 10);
        const data = job.data.replace('"order":1', `"order":${id}`);
        batch.hset(`bull:${name}:${id}`, { ...job, data, finishedOn });
        batch.zadd(`bull:${name}:failed`, finishedOn, id);
      }
      await batch.exec();
    }
  },

  async intake(conninfo) {
    const given = Object.fromEntries(conninfo.split(' ').map((pair) => pair.split('=')));
    const database = new Client({ ...given, database: given.dbname });
    await database.connect();
    for (let first = 0; ; first += BATCH) {
      const jobs = await queue.getFailed(first, first + BATCH - 1);
      if (!jobs.length) return;
      await database.query(
        "INSERT INTO plain SELECT id, convert_to(body, 'UTF8'), details" +
          ' FROM unnest($1::text[], $2::text[], $3::text[]) u (id, body, details)',
        [
          jobs.map((job) => job.id),
          jobs.map((job) => JSON.stringify(job.data)),
          jobs.map((job) => JSON.stringify([job.name, job.opts, job.failedReason, job.stacktrace])),
        ],
      );
    }
  },

  replay: () => queue.retryJobs({ count: BATCH }),
};

queue.waitUntilReady().then(async () => {
  const began = performance.now();
  await steps[step](argument);
  console.log((performance.now() - began) / 1000);
  process.exit(0);
});
