/** PocketBase sets `updated`, so a row made here has none yet. */
export type Stored = { id: string; updated?: string }

export type Site = Stored & { name: string; address: string }

export type Finding = Stored & {
  site: string
  title: string
  tag: string
  severity: 'low' | 'medium' | 'high'
  status: 'open' | 'fixed'
  notes: string
  notedAt: number
}

/** `file` is the File until PocketBase lists the photo, and then its name there. */
export type Photo = Stored & { finding: string; file: File | string; takenAt: number }

/** An id in PocketBase's format. Since it is made here, an insert that is sent twice cannot make two rows. */
export function newId(): string {
  return crypto.randomUUID().replaceAll('-', '').slice(-15)
}
