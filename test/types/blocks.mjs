// Reads the manual's code blocks. `name=x` after the language lets a test run one; `from=path` marks an excerpt.
import { execFileSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'

export const checkout = fileURLToPath(new URL('../..', import.meta.url))

export function pages() {
  const list = ['ls-files', '--cached', '--others', '--exclude-standard', '*.md']
  return execFileSync('git', list, { cwd: checkout, encoding: 'utf8' }).trim().split('\n')
}

export function blocksOf(page) {
  const text = readFileSync(join(checkout, page), 'utf8')
  return Array.from(
    text.matchAll(/^ *```(\w*)(.*)\n([\s\S]*?)^ *```$/gm),
    ({ 1: language, 2: info, 3: code, index }) => ({
      page,
      line: text.slice(0, index).split('\n').length,
      language,
      code,
      ...Object.fromEntries(Array.from(info.matchAll(/(name|from)=(\S+)/g), (pair) => pair.slice(1))),
    }),
  )
}

export function codeNamed(name) {
  const block = pages()
    .flatMap(blocksOf)
    .find((block) => block.name === name)
  if (!block) throw new Error(`No page has a code block with name=${name}`)
  return block.code
}
