export { emulatorStore } from './emulator-store.js';
export { type MemoryStore, memoryStore } from './memory-store.js';
export { type ScriptedModel, type ScriptedTurn, scriptedModel } from './scripted-model.js';
export { storeContract } from './store-contract.js';
