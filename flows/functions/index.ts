import { onInit } from 'firebase-functions/core';
import { type CallableRequest, onCallGenkit } from 'firebase-functions/https';
import { defineSecret } from 'firebase-functions/params';
import { defineCredit } from '../credit.js';
import { appOnFirestore } from './app.js';
import { creditForStaff } from './credit-for-staff.js';
import { tenantOfStaff } from './staff.js';

let decider: ReturnType<typeof defineCredit>;

// `firebase deploy` loads this file too, with no secrets, so the app waits for an instance's first call.
onInit(async (): Promise<void> => {
  decider = defineCredit(await appOnFirestore());
});

export const credit = onCallGenkit(
  {
    authPolicy: (auth: CallableRequest['auth'] | null): boolean => tenantOfStaff(auth?.token) !== undefined,
    // Each becomes an environment variable, which is where the flows and the package look for it.
    secrets: [defineSecret('GEMINI_API_KEY'), defineSecret('HINDSIGHT_SECRET')],
    // The store keeps up to 512 MiB of indexes, and a model may take longer than the default minute.
    memory: '1GiB',
    timeoutSeconds: 300,
  },
  creditForStaff((application) => decider.decide(application)),
);
