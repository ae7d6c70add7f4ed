/** A slow double click, between whose halves the next row moves up under the pointer. */
export async function doubleClick(page, button, movedUp) {
  await button.click()
  await movedUp()
  await page.mouse.down({ clickCount: 2 })
  await page.mouse.up({ clickCount: 2 })
}
