// SPDX-License-Identifier: Apache-2.0
// Runs an hf-slu export on onnxruntime-web, by the recipe in docs/export.md.
// `node predict.js EXPORT_DIRECTORY < texts.txt` prints one prediction for each line.
import { Tokenizer } from "@huggingface/tokenizers";
import { InferenceSession, Tensor } from "onnxruntime-web";

const UNSPACED = String.raw`[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}ー]`;
const MARK = String.raw`[\p{M}\u200c\u200d]`;
const WORD = String.raw`[[\p{L}${MARK}]--${UNSPACED}]+|\p{Nd}+|[^\s▁]${MARK}*`;
const UNSPACED_LETTER = new RegExp(String.raw`[\p{L}&&${UNSPACED}]${MARK}*`, "gv");
const POSSESSIVE = /^['’]s(?![\p{L}\p{N}])/iu;
const graphemeSegmenter = new Intl.Segmenter();

async function readTokenizerSpec(readFile, config) {
  if ("tokenizer.json" in config.crc32) return new Response(await readFile("tokenizer.json")).json();
  const stream = new Response(await readFile("tokenizer.json.gz")).body;
  const spec = await new Response(stream.pipeThrough(new DecompressionStream("gzip"))).json();
  // The first character of an entry is the number of code points that it shares with the previous token.
  let token = "";
  const tokens = spec.model.vocab.map((entry) => (token = [...token].slice(0, entry[0]).join("") + entry.slice(1)));
  spec.model.vocab =
    spec.model.type === "Unigram"
      ? tokens.map((token, id) => [token, spec.model.scores[id]])
      : Object.fromEntries(tokens.map((token, id) => [token, id]));
  return spec;
}

/** Returns a function from a text to its token ids and its words, each with `firstToken`, `start` and `end`. */
function createTextEncoder(spec) {
  const tokenizer = new Tokenizer(spec, {});
  const encode = (text) => tokenizer.encode(text, { add_special_tokens: false }).ids;
  const prefixLength = tokenizer.encode("a").ids.indexOf(encode("a")[0]);
  // A pretrained tokenizer reads a run of unspaced letters as a whole.
  const keepsRuns = JSON.stringify(spec.pre_tokenizer).includes("{0,31}");
  const pattern = new RegExp(keepsRuns ? `(?<run>(?:${UNSPACED_LETTER.source}){2,})|${WORD}` : WORD, "gv");

  function normalizeCharacter(character) {
    if (/[\p{L}\p{Nd}]/v.test(character) || encode(character).length) return character.normalize("NFKC");
    return String(encode(`a${character}a`)) === String(encode("aa")) ? "" : " ";
  }

  return (text) => {
    // For each UTF-16 code unit of `normalized`, `sources` has the span of its character in `text`.
    let normalized = "";
    const sources = [];
    for (const { 0: character, index } of text.matchAll(/./gsv)) {
      normalized += normalizeCharacter(character);
      while (sources.length < normalized.length) sources.push([index, index + character.length]);
    }
    const ids = tokenizer.encode(text).ids;
    const words = [];
    const addWord = (firstToken, index, length) =>
      words.push({ firstToken, start: sources[index][0], end: sources[index + length - 1][1] });
    let first = prefixLength;
    for (const { 0: word, index, groups } of normalized.matchAll(pattern)) {
      const stop = prefixLength + encode(normalized.slice(0, index + word.length)).length;
      if (first < stop && groups?.run) {
        // An unknown token represents one letter.
        const tokenIndices = ids.slice(first, stop).flatMap((id, offset) => {
          const token = tokenizer.decode([id]);
          return Array(token.match(UNSPACED_LETTER)?.length ?? Number(/unk/i.test(token))).fill(first + offset);
        });
        for (const letter of word.matchAll(UNSPACED_LETTER)) {
          addWord(tokenIndices.shift() ?? stop - 1, index + letter.index, letter[0].length);
        }
      } else if (first < stop) {
        addWord(first, index, word.length);
      }
      first = stop;
    }
    return { ids, words };
  };
}

function decodeSlots(text, words, tags, tagScores, config) {
  const graphemes = graphemeSegmenter.segment(text);
  const slots = [];
  let previousEnd = 0;
  for (let first = 0; first < words.length; first++) {
    if (tags[first] % 2 === 0) continue;
    let last = first;
    while (last + 1 < words.length && tags[last + 1] === tags[first] + 1) last++;
    const label = config.slot_labels[(tags[first] - 1) / 2];
    const start = Math.max(previousEnd, graphemes.containing(words[first].start).index);
    const lastGrapheme = graphemes.containing(words[last].end - 1);
    let end = lastGrapheme.index + lastGrapheme.segment.length;
    if (start >= end) continue;
    const isFollowedBySlot = tags.slice(last + 1, Math.min(last + 3, words.length)).some(Boolean);
    if (config.possessive_labels?.includes(label) && !isFollowedBySlot && POSSESSIVE.test(text.slice(end))) end += 2;
    slots.push({
      label,
      // Offsets count code points, as they do in Python.
      start: [...text.slice(0, start)].length,
      end: [...text.slice(0, end)].length,
      value: text.slice(start, end),
      score: Math.min(...tagScores.slice(first, last + 1)),
    });
    previousEnd = end;
  }
  return slots;
}

const createRowTensor = (values) => new Tensor("int64", BigInt64Array.from(values, BigInt), [1, values.length]);

/**
 * Loads an export.
 * @param {(name: string) => Promise<Uint8Array>} readFile Returns the content of one of the export's files.
 * @returns An async function from a text to its prediction.
 */
export async function loadExport(readFile) {
  const config = await new Response(await readFile("config.json")).json();
  if (config.format_version > 4) throw new Error(`unsupported format_version ${config.format_version}`);
  const encodeText = createTextEncoder(await readTokenizerSpec(readFile, config));
  const session = await InferenceSession.create(await readFile("model.onnx"), { logSeverityLevel: 3 });
  return async (text) => {
    const { ids, words } = encodeText(text);
    if (ids.length > config.max_pieces) throw new RangeError(`the text has over ${config.max_pieces} tokens`);
    const outputs = await session.run({
      input_ids: createRowTensor(ids),
      attention_mask: createRowTensor(ids.map(() => 1)),
      first_pieces: createRowTensor(words.length ? words.map((word) => word.firstToken) : [-1]),
    });
    const intentScore = Math.max(...outputs.intent_scores.data);
    const intent = config.intents[outputs.intent_scores.data.indexOf(intentScore)];
    const getDomainScore = (domain) => outputs.domain_scores.data[config.domains.indexOf(domain)];
    const domains = config.domains_of_intent[intent] ?? config.domains;
    const domain = domains.toSorted((a, b) => getDomainScore(b) - getDomainScore(a))[0] ?? null;
    const slots = decodeSlots(text, words, Array.from(outputs.tags.data, Number), outputs.tag_scores.data, config);
    return { text, domain, intent, slots, intent_score: intentScore };
  };
}

if (import.meta.main) {
  const { readFile } = await import("node:fs/promises");
  const { createInterface } = await import("node:readline");
  const predict = await loadExport((name) => readFile(`${process.argv[2]}/${name}`));
  for await (const line of createInterface({ input: process.stdin })) console.log(JSON.stringify(await predict(line)));
}
