export { localEmbedder } from './local-embedder.js';
export { localReranker } from './local-reranker.js';
