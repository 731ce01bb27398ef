// Makes a page of every folder in src/ that has an index.html.
// Usage: [HARNEST_PAGES_DIR=FOLDER] node build.mjs [--watch] [PAGE...]

import { existsSync } from "node:fs";
import { copyFile, readdir, readFile, writeFile } from "node:fs/promises";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import * as esbuild from "esbuild";

const here = path.dirname(fileURLToPath(import.meta.url));
const source = (...parts) => path.join(here, "src", ...parts);

const { values: options, positionals: named } = parseArgs({
  allowPositionals: true,
  options: { watch: { type: "boolean" } },
});
const output = path.resolve(process.env.HARNEST_PAGES_DIR ?? path.join(here, "../src/harnest/_built/pages"));
const pages = (await readdir(source())).filter((name) => existsSync(source(name, "index.html")));

await Promise.all((named.length ? named : pages).map(build));

async function build(page) {
  const outdir = path.join(output, page);
  const finish = async ({ metafile }) => {
    if (!metafile) return;
    await writeFile(path.join(outdir, "licenses.txt"), await licenses(Object.keys(metafile.inputs)));
    await copyFile(source("common/icon.svg"), path.join(outdir, "icon.svg"));
    // Last, so that a page with an index.html is a whole page.
    await copyFile(source(page, "index.html"), path.join(outdir, "index.html"));
  };
  const settings = {
    absWorkingDir: here,
    entryPoints: [source(page, "main.tsx")],
    outdir,
    bundle: true,
    format: "esm",
    splitting: true,
    target: ["chrome123", "firefox128", "safari17.5"],
    loader: { ".woff2": "file" },
    minify: !options.watch,
    sourcemap: options.watch ? "inline" : false,
    metafile: true,
    logLevel: options.watch ? "info" : "warning",
    plugins: [{ name: "finish", setup: (build) => build.onEnd(finish) }],
  };
  await (options.watch ? (await esbuild.context(settings)).watch() : esbuild.build(settings));
}

/** The licence of every package that went into a page, which must travel with it. */
async function licenses(inputs) {
  const folders = new Set(
    inputs.flatMap((input) => input.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []),
  );
  const notices = [];
  for (const folder of [...folders].sort()) {
    const file = (await readdir(path.join(here, folder))).find((name) => /^licen[cs]e/i.test(name));
    const text = file ? await readFile(path.join(here, folder, file), "utf8") : "";
    notices.push(`${folder.split("node_modules/").at(-1)}\n\n${text.trim()}\n`);
  }
  return notices.join(`\n${"-".repeat(80)}\n\n`);
}
