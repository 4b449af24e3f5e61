/* Uses global data and calls libc and libm, which exposes a wrong -fPIC setting or sysroot. */
#include <math.h>
#include <stdio.h>

double trial_values[2];

int main(int count, char** words) {
  trial_values[count % 2] = cos(count);
  return fprintf(stdout, "%s %f\n", words[0], trial_values[1]) < 0;
}
