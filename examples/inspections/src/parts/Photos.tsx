import { type ChangeEvent, type ReactNode, useEffect, useState } from 'react'
import { photos } from '../data/db.ts'
import { newId, type Photo } from '../data/model.ts'
import { pb } from '../data/pocketbase.ts'
import { usePhotosOf, useProgress } from '../data/queries.ts'
import { Badge } from './Badge.tsx'
import { useSave } from './Toasts.tsx'

function useAddress({ id, file }: Photo): string | undefined {
  const [local, setLocal] = useState<string>()
  useEffect(() => {
    if (typeof file === 'string') return
    const address = URL.createObjectURL(file)
    setLocal(address)
    return () => URL.revokeObjectURL(address)
  }, [file])
  return typeof file === 'string'
    ? pb.files.getURL({ id, collectionName: 'photos' }, file, { thumb: '480x360' })
    : local
}

function Tile({ photo }: { photo: Photo }): ReactNode {
  const address = useAddress(photo)
  const progress = useProgress(photo.id)
  return (
    <li>
      <img src={address} alt={`Taken ${new Date(photo.takenAt).toLocaleString()}`} />
      <Badge collection={photos} id={photo.id} />
      {progress && <progress aria-label="Upload" value={progress.sent} max={progress.total} />}
    </li>
  )
}

export function Photos({ findingId }: { findingId: string }): ReactNode {
  const save = useSave()
  const rows = usePhotosOf(findingId)

  function add({ currentTarget: picker }: ChangeEvent<HTMLInputElement>): void {
    const files = [...(picker.files ?? [])]
    if (files.length === 0) return
    const added = files.map((file) => ({ id: newId(), finding: findingId, file, takenAt: Date.now() }))
    save(files.length > 1 ? 'Photos added' : 'Photo added', photos.insert(added))
    picker.value = ''
  }

  return (
    <section>
      <h2>Photos</h2>
      <div className="photos">
        <ul aria-label="Photos">
          {rows.map((photo) => (
            <Tile key={photo.id} photo={photo} />
          ))}
        </ul>
        <label className="picker">
          Add photos
          <input type="file" accept="image/jpeg,image/png,image/webp" multiple onChange={add} />
        </label>
      </div>
    </section>
  )
}
