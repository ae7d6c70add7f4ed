export type Field = { name: string; label: string; isRequired?: boolean; isLong?: boolean; choices?: string[] }

/** What the forms and the conflict dialog show, by collection. */
export const FIELDS = {
  sites: [
    { name: 'name', label: 'Name', isRequired: true },
    { name: 'address', label: 'Address' },
  ],
  findings: [
    { name: 'title', label: 'Title', isRequired: true },
    { name: 'tag', label: 'Tag number' },
    { name: 'severity', label: 'Severity', choices: ['low', 'medium', 'high'] },
    { name: 'status', label: 'Status', choices: ['open', 'fixed'] },
    { name: 'notes', label: 'Notes', isLong: true },
  ],
} satisfies Record<string, Field[]>
