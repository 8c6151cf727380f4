// Checks on the values of command-line flags.

export function bounded(flag: string, text: string | undefined, least: number, most: number): number {
  const value = text?.trim() ? Number(text) : NaN;
  if (value >= least && value <= most) return value;
  throw new Error(`--${flag} must be a number from ${least} to ${most}, not "${text ?? ""}"`);
}

export function whole(flag: string, text: string | undefined, least: number, most: number): number {
  const value = bounded(flag, text, least, most);
  if (Number.isInteger(value)) return value;
  throw new Error(`--${flag} must be a whole number, not "${text}"`);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Ends the program as `waystride-loadtest` does when it cannot start. */
export function giveUp(error: unknown): never {
  console.error(`error: ${messageOf(error)}`);
  process.exit(2);
}
