/**
 * Call this before any flow runs. Given the same variable, Genkit would start the telemetry by itself, and copy every
 * prompt and answer to Cloud Logging, where `forget` cannot reach them.
 */
export async function startTelemetry(): Promise<void> {
  if (process.env.ENABLE_FIREBASE_MONITORING !== 'true') return;
  const { enableFirebaseTelemetry } = await import('@genkit-ai/firebase');
  await enableFirebaseTelemetry({ disableLoggingInputAndOutput: true });
}
