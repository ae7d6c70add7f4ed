import { StrictMode } from 'react'
import { createRoot } from 'react-dom/client'
import { App } from './App.tsx'
import { followSession } from './data/account.ts'
import { SignInPage } from './pages/SignInPage.tsx'
import './styles/base.css'
import './styles/bar.css'
import './styles/pages.css'
import './styles/notices.css'
import './styles/photos.css'

const root = createRoot(document.getElementById('root') as HTMLElement)

followSession((session) =>
  root.render(<StrictMode>{session ? <App key={session.user} session={session} /> : <SignInPage />}</StrictMode>),
)
