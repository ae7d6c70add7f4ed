import { type ReactNode, type SubmitEvent, useId, useState } from 'react'
import { Dialog } from './Dialog.tsx'
import type { Field } from './fields.ts'

type Values = Record<string, unknown>

/** PocketBase's reasons for a refusal, by field. */
export type Complaints = Record<string, { message: string } | undefined>

type Props = {
  title: string
  fields: Field[]
  values?: Values
  complaints?: Complaints
  /** Gets only the fields that the user has changed. */
  onSave(changes: Values): void
  onClose(): void
}

function Input({ field, value, complaint }: { field: Field; value: string; complaint?: string }): ReactNode {
  const id = useId()
  const { name, label, isRequired, isLong, choices } = field
  const Box = isLong ? 'textarea' : 'input'
  const shared = { id, name, defaultValue: value, 'aria-invalid': !!complaint, 'aria-describedby': `${id}-complaint` }
  return (
    <div className={choices ? 'field half' : 'field'}>
      <label htmlFor={id}>{label}</label>
      {choices ? (
        <select {...shared}>
          {choices.map((choice) => (
            <option key={choice}>{choice}</option>
          ))}
        </select>
      ) : (
        <Box {...shared} required={isRequired} autoComplete="off" />
      )}
      <small id={`${id}-complaint`} className="complaint">
        {complaint}
      </small>
    </div>
  )
}

export function FormDialog({ title, fields, values = {}, complaints = {}, onSave, onClose }: Props): ReactNode {
  // The row may change while the form is open, and what the user has left alone must not undo that.
  const [shown] = useState(values)

  function submit(event: SubmitEvent<HTMLFormElement>): void {
    event.preventDefault()
    const changed = [...new FormData(event.currentTarget)].filter(([name, value]) => value !== (shown[name] ?? ''))
    if (changed.length) onSave(Object.fromEntries(changed))
    onClose()
  }

  return (
    <Dialog title={title} onClose={onClose}>
      <form onSubmit={submit}>
        {fields.map((field) => (
          <Input
            key={field.name}
            field={field}
            value={String(shown[field.name] ?? '')}
            complaint={complaints[field.name]?.message}
          />
        ))}
        <div className="buttons">
          <button type="submit" className="primary">
            Save
          </button>
        </div>
      </form>
    </Dialog>
  )
}

type ButtonProps = Omit<Props, 'title' | 'onClose'> & { label: string; title?: string; isPrimary?: boolean }

/** A button that opens a form. */
export function FormButton({ label, title = label, isPrimary, ...form }: ButtonProps): ReactNode {
  const [isOpen, setOpen] = useState(false)
  return (
    <>
      <button type="button" className={isPrimary ? 'primary' : undefined} onClick={() => setOpen(true)}>
        {label}
      </button>
      {isOpen && <FormDialog {...form} title={title} onClose={() => setOpen(false)} />}
    </>
  )
}
