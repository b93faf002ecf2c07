// Loads a trace into Perfetto's trace processor, and answers SQL about it.
//
//   node trace_processor.js ENGINE_FOLDER TRACE < queries.json
//
// The queries are a JSON array. The output has an array for each: its rows, as cells joined by `|`.
// ENGINE_FOLDER holds the WebAssembly build of Perfetto's UI, which expects to be a web worker and
// speaks the `TraceProcessorRpc` protocol over a message port.
'use strict';

const fs = require('node:fs');
const path = require('node:path');
const vm = require('node:vm');

const METHODS = {
  append: { type: 1, request: 101, response: 201, error: 2 },
  finalize: { type: 2, response: 212, error: 1 },
  query: { type: 3, request: 103, response: 203, error: 2 },
};
const CELL = { integer: 2, real: 3, text: 4 };

class ProtoReader {
  constructor(bytes) {
    this.bytes = bytes;
    this.offset = 0;
  }

  varint() {
    let value = 0n;
    for (let shift = 0n; ; shift += 7n) {
      const byte = this.bytes[this.offset++];
      value |= BigInt(byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
  }

  // The contents of each length-delimited field with this number.
  static fields(bytes, number) {
    const reader = new ProtoReader(bytes);
    const found = [];
    while (reader.offset < bytes.length) {
      const tag = Number(reader.varint());
      const value = tag % 8 === 0 || tag % 8 === 2 ? reader.varint() : 0n;
      const length = { 0: 0, 1: 8, 2: Number(value), 5: 4 }[tag % 8];
      if (tag === number * 8 + 2) found.push(bytes.subarray(reader.offset, reader.offset + length));
      reader.offset += length;
    }
    return found;
  }
}

function varint(value) {
  const rest = Math.floor(value / 128);
  return rest === 0 ? [value] : [(value % 128) + 128, ...varint(rest)];
}

function field(number, bytes) {
  return Buffer.concat([Buffer.from([...varint(number * 8 + 2), ...varint(bytes.length)]), bytes]);
}

async function startEngine(folder) {
  const read = (name) => fs.readFileSync(path.join(folder, path.basename(name)));
  const worker = vm.createContext({
    console, crypto, performance, setTimeout, clearTimeout, TextDecoder, TextEncoder, URL,
    location: { href: 'file:///' },
    WorkerGlobalScope: class {},
    XMLHttpRequest: class {
      open(_method, url) { this.url = url; }
      send() { this.response = read(this.url); }
    },
  });
  vm.runInContext('globalThis.self = globalThis', worker);
  vm.runInContext(read('engine_bundle.js').toString(), worker);
  await new Promise((resolve) => setTimeout(resolve));

  const replies = [];
  const port = { postMessage: (bytes) => replies.push(Buffer.from(bytes)) };
  worker.onmessage({ data: port });
  const WorkerBytes = vm.runInContext('Uint8Array', worker);
  let sequence = 0;
  return (method, payload) => {
    const head = Buffer.from([8, ...varint(sequence++), 16, method.type]);
    const request = payload ? Buffer.concat([head, field(method.request, payload)]) : head;
    port.onmessage({ data: new WorkerBytes(field(1, request)) });
    const results = ProtoReader.fields(Buffer.concat(replies.splice(0)), 1)
      .flatMap((reply) => ProtoReader.fields(reply, method.response));
    const error = results.flatMap((result) => ProtoReader.fields(result, method.error)).join('');
    if (error) throw new Error(error);
    return results;
  };
}

function cellsOf(batch) {
  const joined = (number) => Buffer.concat(ProtoReader.fields(batch, number));
  const integers = new ProtoReader(joined(2));
  const reals = joined(3);
  const texts = joined(5).toString().split('\0').values();
  let realOffset = -8;
  return [...joined(1)].map((type) => {
    if (type === CELL.integer) return BigInt.asIntN(64, integers.varint());
    if (type === CELL.real) return reals.readDoubleLE((realOffset += 8));
    return type === CELL.text ? texts.next().value : '';
  });
}

async function main([folder, trace]) {
  const call = await startEngine(folder);
  call(METHODS.append, fs.readFileSync(trace));
  call(METHODS.finalize);
  const answers = JSON.parse(fs.readFileSync(0, 'utf8')).map((sql) => {
    const results = call(METHODS.query, field(1, Buffer.from(sql)));
    const width = ProtoReader.fields(results[0], 1).length;
    const cells = results.flatMap((result) => ProtoReader.fields(result, 3)).flatMap(cellsOf);
    const row = (_, index) => cells.slice(index * width, (index + 1) * width).join('|');
    return Array.from({ length: cells.length / width }, row);
  });
  console.log(JSON.stringify(answers));
}

main(process.argv.slice(2));
