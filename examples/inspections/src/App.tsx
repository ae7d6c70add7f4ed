import { type ReactNode, useEffect } from 'react'
import { Link, Redirect, Route, Switch, useLocation } from 'wouter'
import { signOut } from './data/account.ts'
import type { Session } from './data/session.ts'
import { FindingPage } from './pages/FindingPage.tsx'
import { SitePage } from './pages/SitePage.tsx'
import { SitesPage } from './pages/SitesPage.tsx'
import { Failures } from './parts/Failures.tsx'
import { SessionExpired } from './parts/SignIn.tsx'
import { Status } from './parts/Status.tsx'
import { Toasts } from './parts/Toasts.tsx'

export function App({ session }: { session: Session }): ReactNode {
  const [path] = useLocation()
  // biome-ignore lint/correctness/useExhaustiveDependencies: each page starts at its top
  useEffect(() => void scrollTo(0, 0), [path])

  return (
    <Toasts>
      <header className="bar">
        <Link href="/" className="brand">
          <img src="/icon.svg" alt="" /> <span>Inspections</span>
        </Link>
        <Status />
        <span className="who">{session.email}</span>
        <button type="button" onClick={signOut}>
          Sign out
        </button>
      </header>
      <main>
        {!session.token && <SessionExpired email={session.email} />}
        <Failures />
        <Switch>
          <Route path="/">
            <SitesPage />
          </Route>
          <Route path="/sites/:id">{({ id }) => <SitePage key={id} id={id} />}</Route>
          <Route path="/findings/:id">{({ id }) => <FindingPage key={id} id={id} />}</Route>
          <Redirect to="/" replace />
        </Switch>
      </main>
    </Toasts>
  )
}
