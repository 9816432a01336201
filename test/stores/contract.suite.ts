import { storeContract } from 'genkitx-hindsight/testing';
import { describe, it } from 'vitest';
import { isRemote, open } from '../databases/current.js';
import { behindFallback } from '../databases/fallback.js';

storeContract({ describe, it }, open);
if (isRemote) describe('behind a fallback', () => storeContract({ describe, it }, () => behindFallback(open())));
