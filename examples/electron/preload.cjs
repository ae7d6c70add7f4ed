const { contextBridge, ipcRenderer } = require('electron')

contextBridge.exposeInMainWorld('invokeOutbox', (message) => ipcRenderer.invoke('outbox', message))
