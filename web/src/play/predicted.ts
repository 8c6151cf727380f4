/** Moves figures from where the view has them to where the visitor's client predicts them. */

import type { Session } from "@waystride/client";
import type { Figure } from "../draw/units";

/** A unit that rides the hero also rises with the hero's jump, which is `heroLift` metres high now. */
export function predicted(figure: Figure, session: Session, nowMs: number, heroLift: number): Figure {
  const { id } = figure;
  const { hero, view } = session;
  const ridesHero = hero?.isClientControlled && view.unit(id)?.latest.mount === hero.unit;
  return {
    ...figure,
    position: session.position(id, nowMs) ?? figure.position,
    pose: () => {
      const { rotation, gait, lift } = figure.pose();
      return { rotation: session.rotation(id, nowMs) ?? rotation, gait, lift: ridesHero ? heroLift : lift };
    },
  };
}
