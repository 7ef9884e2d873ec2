// Helper methods of booleans.

const helpers = {
  toNumber: (flag) => Number(flag),
  toInt: (flag) => Number(flag),
  toFloat: (flag) => Number(flag),
  toBoolean: (flag) => flag,
  toDateTime: () => undefined,
  isEmpty: (flag) => !flag,
  isNotEmpty: (flag) => flag,
};

return { helpers };
