// Type-checks the code in every Markdown page, and the React example, against the packed package.
// A block marked `from=path` must instead be a part of that file, as must every Go block.
import { spawnSync } from 'node:child_process'
import { cpSync, existsSync, mkdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { blocksOf, checkout, pages } from '../blocks.mjs'

const EXTENSIONS = { ts: 'ts', typescript: 'ts', tsx: 'tsx', js: 'js', javascript: 'js', jsx: 'jsx' }
const folder = join(realpathSync(join(checkout, '.build/adoption')), 'manual')
const read = (path) => readFileSync(join(checkout, path), 'utf8')
const squeeze = (code) => code.replace(/\s+/g, ' ').trim()
const problems = []

function checkExcerpt({ page, line, from, code }) {
  if (!from) problems.push(`${page}(${line}): add from=<the file that holds this code> after the language`)
  else if (!squeeze(read(from)).includes(squeeze(code))) problems.push(`${page}(${line}): this is not in ${from}`)
}

function checkLinks(page) {
  const prose = read(page).replace(/```[\s\S]*?```|`[^`\n]*`/g, '')
  for (const [link, path, anchor] of prose.matchAll(/\]\((?!\w+:)([^)#]*)#?([^)]*)\)/g)) {
    const target = path ? join(dirname(page), path) : page
    if (!existsSync(join(checkout, target)) || (anchor && !anchorsOf(target).includes(anchor))) {
      problems.push(`${page}: broken link ${link.slice(1)}`)
    }
  }
}

function anchorsOf(page) {
  const slug = (heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-')
  return Array.from(read(page).matchAll(/^#+ (.*)/gm), ([, heading]) => slug(heading))
}

rmSync(folder, { recursive: true, force: true })
mkdirSync(folder)
cpSync(new URL('context.d.ts', import.meta.url), join(folder, 'context.d.ts'))
for (const part of ['src', 'server', 'vite.config.ts']) {
  cpSync(join(checkout, 'examples/react', part), join(folder, 'examples/react', part), { recursive: true })
}

function compiles(include, options) {
  const example = JSON.parse(read('examples/react/tsconfig.json')).compilerOptions
  const compilerOptions = { ...example, moduleDetection: 'force', ...options }
  writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify({ compilerOptions, include }))
  return spawnSync(join(checkout, 'node_modules/.bin/tsc'), { cwd: folder, stdio: 'inherit' }).status === 0
}

let compiled = 0
for (const block of pages().flatMap(blocksOf)) {
  const { page, line, language, name, from, code } = block
  if (from || language === 'go') checkExcerpt(block)
  else if (EXTENSIONS[language]) {
    // The blank lines make the compiler's line numbers those of the page.
    const file = name ?? `${page.replaceAll('/', '-')}-${line}.${EXTENSIONS[language]}`
    writeFileSync(join(folder, file), '\n'.repeat(line) + code)
    compiled++
  }
}
pages().forEach(checkLinks)

if (!compiles(['**/*'])) problems.push('The TypeScript does not compile.')
// JavaScript has no annotations.
if (!compiles(['*.js', '*.jsx', 'context.d.ts'], { allowJs: true, checkJs: true, noImplicitAny: false })) {
  problems.push('The JavaScript does not compile.')
}
console.log([...problems, `${compiled} code blocks type-checked`].join('\n'))
process.exitCode = problems.length ? 1 : 0
