// A BullMQ application that support/bullmq.py drives, with one JSON object on each line.
// Usage: node application.js VERSION PREFIX CONNECTION
'use strict';

const readline = require('node:readline');
const Redis = require('ioredis');

const [version, prefix, settings] = process.argv.slice(2);
const { FlowProducer, Queue, Worker } = require(`bullmq${version}`);
const { cluster, ...server } = JSON.parse(settings);

const queues = new Map();
const workers = new Map();
const verdicts = new Map();
let runs = 0;

const say = (message) => process.stdout.write(`${JSON.stringify(message)}\n`);
const quiet = (emitter) => emitter.on('error', () => {}); // tests kill Redis

function connect() {
  const patient = { ...server, maxRetriesPerRequest: null };
  return quiet(
    cluster
      ? new Redis.Cluster([server], { redisOptions: patient })
      : new Redis({ ...patient, retryStrategy: () => 100 }),
  );
}

const connection = connect().setMaxListeners(0);

function queue(name) {
  if (!queues.has(name)) queues.set(name, quiet(new Queue(name, { connection, prefix })));
  return queues.get(name);
}

function charge({ kind, message }) {
  throw new globalThis[kind](message);
}

// The test decides how each run ends.
async function run(job) {
  const key = `${prefix}:${job.queueName}:${job.id}`;
  const [data, marker] = await connection.hmget(key, 'data', 'ward-replay');
  const verdict = await new Promise((resolve) => {
    verdicts.set(++runs, resolve);
    const { queueName, id, attemptsMade } = job;
    say({ run: runs, job: { queue: queueName, id, data, marker, attempts: attemptsMade } });
  });
  if (verdict.data) await job.updateData(verdict.data);
  if (verdict.error) charge(verdict.error);
}

const trueNow = Date.now;

const commands = {
  redis: (...words) => connection.call(...words),
  queue: (name, method, ...args) => queue(name)[method](...args),
  job: async (name, id, method, ...args) => (await queue(name).getJob(id))[method](...args),
  add: async (name, jobs) => (await queue(name).addBulk(jobs)).map((job) => job.id),
  flow: async (tree) => void (await new FlowProducer({ connection, prefix }).add(tree)),
  skew(milliseconds) {
    Date.now = () => trueNow() + milliseconds;
  },
  async reset() {
    Date.now = trueNow;
    queues.clear();
    await connection.flushall();
  },
  async work(name, options) {
    workers.set(name, quiet(new Worker(name, run, { connection, prefix, ...options })));
    await workers.get(name).waitUntilReady();
  },
  async stop(name, force) {
    await workers.get(name)?.close(force);
    workers.delete(name);
  },
};

readline
  .createInterface({ input: process.stdin })
  .on('close', () => process.exit(0))
  .on('line', async (line) => {
    const { id, command, args, run: number, verdict } = JSON.parse(line);
    if (number) {
      verdicts.get(number)(verdict);
      verdicts.delete(number);
      return;
    }
    try {
      say({ id, result: (await commands[command](...args)) ?? null });
    } catch (error) {
      say({ id, error: error.stack });
    }
  });
