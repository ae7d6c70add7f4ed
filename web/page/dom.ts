export function find<Found extends Element = HTMLElement>(selector: string, within: ParentNode = document): Found {
  const found = within.querySelector<Found>(selector)
  if (!found) throw new Error(`The page has no ${selector}.`)
  return found
}

export function fromTemplate(id: string): HTMLElement {
  return document.importNode(find('*', find<HTMLTemplateElement>(`template#${id}`).content), true)
}

export interface View<Item> {
  element: HTMLElement
  show(item: Item): void
}

/** Returns a function that shows items in a parent. An item keeps its element, and so its focus and caret. */
export function keyedList<Item>(
  parent: HTMLElement,
  keyOf: (item: Item) => unknown,
  createView: () => View<Item>,
): (items: Item[]) => void {
  let views = new Map<unknown, View<Item>>()
  return (items) => {
    const earlier = views
    views = new Map()
    for (const item of items) {
      const view = earlier.get(keyOf(item)) ?? createView()
      view.show(item)
      views.set(keyOf(item), view)
    }
    for (const [key, { element }] of earlier) if (!views.has(key)) element.remove()
    let next = parent.firstElementChild
    for (const { element } of views.values()) {
      if (element === next) next = element.nextElementSibling
      else parent.insertBefore(element, next)
    }
  }
}

/** A double click on a button counts once: by its second half, the next row's button lies under the pointer. */
export function ignoreRepeatedClicks(): void {
  const stopRepeat = (event: MouseEvent): void => {
    if (event.detail > 1 && event.target instanceof HTMLButtonElement) event.stopPropagation()
  }
  addEventListener('click', stopRepeat, { capture: true })
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`
}
