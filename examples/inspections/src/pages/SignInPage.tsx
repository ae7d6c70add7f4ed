import type { ReactNode } from 'react'
import { SignInForm } from '../parts/SignIn.tsx'

export function SignInPage(): ReactNode {
  return (
    <main className="welcome">
      <img src="/icon.svg" alt="" />
      <h1>Inspections</h1>
      <p className="quiet">Note what you find on site, with or without a signal.</p>
      <div className="card">
        <SignInForm />
      </div>
      <p className="quiet">
        The demo accounts are <b>north@example.com</b> and <b>south@example.com</b>, with the password{' '}
        <b>demo-password</b>.
      </p>
    </main>
  )
}
