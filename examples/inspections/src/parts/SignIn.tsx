import { ClientResponseError } from 'pocketbase'
import { type ReactNode, type SubmitEvent, useState } from 'react'
import { signIn } from '../data/account.ts'

export function SignInForm({ email }: { email?: string }): ReactNode {
  const [problem, setProblem] = useState<string>()

  function submit(event: SubmitEvent<HTMLFormElement>): void {
    event.preventDefault()
    const form = new FormData(event.currentTarget)
    signIn(email ?? String(form.get('email')), String(form.get('password'))).catch((error: unknown) => {
      const isRefused = error instanceof ClientResponseError && error.status === 400
      setProblem(isRefused ? 'The email or the password is wrong.' : 'The server could not be reached.')
    })
  }

  return (
    <form onSubmit={submit}>
      {!email && (
        <label className="field">
          Email
          <input name="email" type="email" autoComplete="username" required />
        </label>
      )}
      <label className="field">
        Password
        <input name="password" type="password" autoComplete="current-password" required />
      </label>
      <button type="submit" className="primary">
        Sign in
      </button>
      <small role="alert" className="complaint">
        {problem}
      </small>
    </form>
  )
}

export function SessionExpired({ email }: { email: string }): ReactNode {
  return (
    <section className="notice">
      <h2>Your session has expired</h2>
      <p>You can go on working. Your changes are kept here until you sign in as {email}.</p>
      <SignInForm email={email} />
    </section>
  )
}
